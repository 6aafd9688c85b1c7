// Written by tools/build/coefficients.py from coefficients.sollya. Do not edit.
#pragma once
#include "../floats.hpp"

namespace fastmath {

// 2 atanh(s) / log(2) = 2s log2e_hi + s power_log_tail(s^2)
// Relative error: 2^-37.75
KERNEL F32 power_log_tail(F32 x) { return horner(x, 0x1.4aef9cp-25f, 0x1.ec7098p-1f, 0x1.27be08p-1f); }
// Relative error: 2^-74.25
KERNEL F64 power_log_tail(F64 x) { return horner(x, 0x1.777d5d90de95fp-55, 0x1.ec709dc3a03fdp-1, 0x1.2776c50f01b35p-1,
    0x1.a6175cbbf8645p-2, 0x1.4904faa773e68p-2); }

// 2^r = 1 + r power_exp_slope(r)
// Relative error: 2^-32
KERNEL F32 power_exp_slope(F32 x) { return horner(x, 0x1.62e43p-1f, 0x1.ebfbe2p-3f, 0x1.c6b8ecp-5f, 0x1.3b088p-7f); }
// Relative error: 2^-56.75
KERNEL F64 power_exp_slope(F64 x) { return horner(x, 0x1.62e42fefa39fdp-1, 0x1.ebfbdff82c552p-3, 0x1.c6b08d6e8ba18p-5,
    0x1.3b2ab6fe36dfbp-7, 0x1.5d89be36711ddp-10, 0x1.43080f709388bp-13); }

// log2(1 + j / n) - j / n, each as a high and a low part
TABLE f32 power_logs_f32[2][8] = {
    {0.0f, 0x1.7p-5f, 0x1.26ap-4f, 0x1.59dp-4f, 0x1.5cp-4f, 0x1.35p-4f, 0x1.d5ep-5f, 0x1.054p-5f},
    {0.0f, 0x1.a39fbep-19f, -0x1.ed0cbap-20f, 0x1.3e032ep-18f, 0x1.a39fbep-20f, 0x1.1c8f12p-22f, -0x1.80abfcp-19f,
    -0x1.25b3eep-22f},
};
TABLE f64 power_logs_f64[] = {0.0, 0.0, 0x1.aeb4dd63cp-7, -0x1.3c6764fc87b4ap-48, 0x1.98fdbeb24p-6,
    0x1.3167ccc538261p-44, 0x1.23162336ap-5, -0x1.871a7610e40bdp-45, 0x1.70068e7ef8p-5, -0x1.2f0c0bfe9dbecp-44,
    0x1.b3d78b6d38p-5, 0x1.927dfc23d978p-44, 0x1.ef05ae4098p-5, 0x1.0144751b3314fp-44, 0x1.1101eac38p-4,
    0x1.ce60916e52e91p-44, 0x1.269e12f348p-4, -0x1.1d406db502403p-44, 0x1.3888736744p-4, -0x1.90d43956fa5d8p-45,
    0x1.46eea247c4p-4, 0x1.c22d2cad415aep-44, 0x1.51fafdce2p-4, 0x1.50520a377c7ecp-45, 0x1.59d4f80cbcp-4,
    -0x1.7c407050799bfp-44, 0x1.5ea15a32cp-4, 0x1.b3b3864c60011p-44, 0x1.6082806b1cp-4, 0x1.532c412ba94dbp-44,
    0x1.5f988f4ae8p-4, 0x1.bc76a2753b99bp-50, 0x1.5c01a39fbcp-4, 0x1.6879fa00b120ap-44, 0x1.55d9fd501p-4,
    0x1.66cccab240e9p-45, 0x1.4d3c25e68cp-4, 0x1.c57f2495fb7fap-44, 0x1.4241134c5p-4, -0x1.661e393a16b95p-44,
    0x1.35004723c4p-4, 0x1.979a5db68721dp-46, 0x1.258feb2704p-4, -0x1.5872350f805d6p-46, 0x1.1404eadf38p-4,
    0x1.cb6f70109b0f1p-47, 0x1.00730bp-4, 0x1.667f21fa8423fp-44, 0x1.d5d9fd501p-5, 0x1.66cccab240e9p-46,
    0x1.a708f58018p-5, -0x1.964190e41bca7p-44, 0x1.74948f553p-5, 0x1.6d25a5b8a19b2p-44, 0x1.3e9ca2e1ap-5,
    0x1.54cda62d3926ep-47, 0x1.053f6d2608p-5, 0x1.2ce6312ebb81dp-46, 0x1.9133567ffp-6, -0x1.49d0cc62a295ep-44,
    0x1.118d66c4dp-6, 0x1.395510d1e3f81p-44, 0x1.17822f3c2p-7, -0x1.aab1b2a41b09p-45};

// 2^(j / n), each as hi (1 + lo)
TABLE f32 power_exps_f32[2][8] = {
    {0x1p0f, 0x1.172b84p0f, 0x1.306fep0f, 0x1.4bfdaep0f, 0x1.6a09e6p0f, 0x1.8ace54p0f, 0x1.ae89fap0f, 0x1.d5818ep0f},
    {0.0f, -0x1.9c0c22p-27f, 0x1.125002p-25f, -0x1.0a355p-25f, 0x1.26055cp-26f, 0x1.67a1cap-28f, -0x1.f9c304p-27f,
    -0x1.a5217cp-28f},
};
TABLE f64 power_exps_f64[] = {0x1p0, 0.0, 0x1.0b5586cf9890fp0, 0x1.79aa65d837b6dp-54, 0x1.172b83c7d517bp0,
    -0x1.01b15eaa59348p-55, 0x1.2387a6e756238p0, 0x1.68efde3a8a894p-54, 0x1.306fe0a31b715p0, 0x1.34d754db0abb6p-55,
    0x1.3dea64c123422p0, 0x1.59f48a72a4c6dp-55, 0x1.4bfdad5362a27p0, 0x1.690cebb7aafbp-56, 0x1.5ab07dd485429p0,
    0x1.063e1e21c5409p-54, 0x1.6a09e667f3bcdp0, -0x1.3b3efbf5e2228p-54, 0x1.7a11473eb0187p0, -0x1.b32dcb94da51dp-56,
    0x1.8ace5422aa0dbp0, 0x1.db72fc1f0eab4p-55, 0x1.9c49182a3f09p0, 0x1.1affc2b91ce27p-56, 0x1.ae89f995ad3adp0,
    0x1.c1a7792cb3387p-55, 0x1.c199bdd85529cp0, 0x1.36eae30af0cb3p-56, 0x1.d5818dcfba487p0, 0x1.4a385a63d07a7p-56,
    0x1.ea4afa2a490dap0, -0x1.ff7128fd391fp-55};

}  // namespace fastmath
