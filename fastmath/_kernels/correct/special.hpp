// The two special functions that are other names for correctly rounded ones.
#pragma once
#include "../special/special.hpp"
#include "erf.hpp"
#include "exponentials.hpp"

namespace fastmath {

struct CorrectExpit : Quiet<f32, CorrectSigmoid> {};
struct CorrectSpecialErf : Quiet<f32, CorrectErf> {};

}  // namespace fastmath
