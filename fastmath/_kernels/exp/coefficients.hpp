// Written by tools/build/coefficients.py from coefficients.sollya. Do not edit.
#pragma once
#include "../floats.hpp"

namespace fastmath {

template <class T> constexpr T ln2_rest = is_same<T, f32> ? T(-0x1.05c61p-29f) : T(0x1.abc9e3b39803fp-56);
template <class T> constexpr T exp_lowest = is_same<T, f32> ? T(-0x1.5d589ep6f) : T(-0x1.6232bdd7abcd2p9);
template <class T> constexpr T exp_highest = is_same<T, f32> ? T(0x1.62e42ep6f) : T(0x1.62e42fefa39efp9);

// tanh(a), on each half of a binade of a + 1/2
TABLE Pieces<8, 7> tanh_pieces = {
    {0x1.f84p0f, 0x1.7e8p1f, 0x1.254p2f, 0x1.0a28p3f, 0.0f, 0x1.45p-2f, 0x1.7dp-1f, 0x1.3f8p0f},
    {0x1.ec7458p-1f, 0x1.fd687cp-1f, 0x1.ffe48cp-1f, 0x1.fffffcp-1f, 0.0f, 0x1.3a8286p-2f, 0x1.43665cp-1f,
    0x1.b20a54p-1f},
    {
        {0x1.32c256p-4f, 0x1.4aeb0cp-7f, 0x1.b72336p-12f, 0x1.219fep-22f, 0x1.457b32p-33f, 0x1.cfb372p-1f,
    0x1.33ba46p-1f, 0x1.2018fap-2f},
        {-0x1.270b3p-4f, -0x1.493e76p-7f, -0x1.b7551ap-12f, -0x1.15c9c8p-22f, -0x1.e091a8p-25f, -0x1.1cd74p-2f,
    -0x1.84bf2cp-2f, -0x1.e875fep-3f},
        {0x1.6b1562p-5f, 0x1.b2894ep-8f, 0x1.2569d4p-12f, -0x1.5b29b8p-32f, -0x1.55546ep-2f, -0x1.bb4f52p-3f,
    0x1.43269p-5f, 0x1.bc0bdap-4f},
        {-0x1.318526p-6f, -0x1.a995ep-9f, -0x1.21a668p-13f, -0x1.f3440ap-24f, -0x1.4b4498p-14f, 0x1.461a6ep-3f,
    0x1.a06ef6p-4f, -0x1.962c18p-7f},
        {0x1.3913bap-8f, 0x1.46af68p-10f, 0x1.c1958ep-15f, 0x1.ab841cp-23f, 0x1.12cbe4p-3f, 0x1.697f9cp-5f,
    -0x1.05bd2p-4f, -0x1.3e2066p-6f},
        {0x1.bdf376p-13f, -0x1.945f46p-12f, -0x1.5df2b6p-16f, 0x1.09af9cp-23f, -0x1.2142a6p-8f, -0x1.49982p-4f,
    -0x1.91d3acp-9f, 0x1.f0257ep-7f},
        {-0x1.8ad486p-11f, 0x1.6b6b7p-14f, 0x1.d67ad6p-18f, 0x1.2edfa8p-25f, -0x1.6a9fd4p-5f, 0x1.c201dap-6f,
    0x1.59cc04p-6f, -0x1.0f960cp-8f},
    },
};

// r coth(r) = 1 + r^2 coth_tail(r^2)
// Relative error: 2^-60
KERNEL F64 coth_tail(F64 x) { return horner(x, 0x1.555555555553ep-2, -0x1.6c16c16bebc96p-6, 0x1.1566aaf2446e5p-9,
    -0x1.bbd41c403862cp-13, 0x1.637693fd7b39cp-16); }

// cosh(r) = 1 + r^2 cosh_tail(r^2)
// Relative error: 2^-33
KERNEL F32 cosh_tail(F32 x) { return horner(x, 0x1p-1f, 0x1.5554e4p-5f, 0x1.6d5148p-10f); }
// Relative error: 2^-69.75
KERNEL F64 cosh_tail(F64 x) { return horner(x, 0x1p-1, 0x1.5555555555558p-5, 0x1.6c16c16c15011p-10,
    0x1.a01a01ad73a08p-16, 0x1.27e4cc30de28p-22, 0x1.1f8ba2cf6746ap-29); }

// sinh(r) = r + r^3 sinh_tail(r^2)
// Relative error: 2^-34
KERNEL F32 sinh_tail(F32 x) { return horner(x, 0x1.555556p-3f, 0x1.110fe2p-7f, 0x1.a28f48p-13f); }
// Relative error: 2^-61.5
KERNEL F64 sinh_tail(F64 x) { return horner(x, 0x1.5555555555559p-3, 0x1.111111110f657p-7, 0x1.a01a01b001d5dp-13,
    0x1.71ddf81582886p-19, 0x1.af5f1e87c2ac6p-26); }

// 2^r = 1 + r exp2_slope(r)
// Relative error: 2^-28
KERNEL F32 exp2_slope(F32 x) { return horner(x, 0x1.62e43p-1f, 0x1.ebfbd8p-3f, 0x1.c6af76p-5f, 0x1.3b30ap-7f,
    0x1.5f0b82p-10f, 0x1.3fa206p-13f); }
// Relative error: 2^-57.25
KERNEL F64 exp2_slope(F64 x) { return in_pairs(x, 0x1.62e42fefa39efp-1, 0x1.ebfbdff82c5a6p-3, 0x1.c6b08d704a12cp-5,
    0x1.3b2ab6fb9fda6p-7, 0x1.5d87fe789e96fp-10, 0x1.4309130f6cbdbp-13, 0x1.ffcbfc6685f06p-17, 0x1.62bfc6596be12p-20,
    0x1.b52522bc15f8fp-24, 0x1.e61d43321746dp-28, 0x1.e973179a994acp-32); }

// exp(r) = 1 + r + r^2 exp_tail(r)
// Relative error: 2^-28
KERNEL F32 exp_tail(F32 x) { return horner(x, 0x1.fffffap-2f, 0x1.555492p-3f, 0x1.555a26p-5f, 0x1.12397ep-7f,
    0x1.694c8ep-10f); }
// Relative error: 2^-57.75
KERNEL F64 exp_tail(F64 x) { return in_pairs(x, 0x1.000000000000ap-1, 0x1.55555555554fep-3, 0x1.55555555506bcp-5,
    0x1.1111111126b36p-7, 0x1.6c16c18477083p-10, 0x1.a01a012fee99cp-13, 0x1.a019995efb00fp-16, 0x1.71df18ef76144p-19,
    0x1.28adfccb26cd8p-22, 0x1.ad92e899366cbp-26); }

// expm1(r) = r + r^2 expm1_tail(r)
// Relative error: 2^-31
KERNEL F32 expm1_tail(F32 x) { return in_pairs(x, 0x1p-1f, 0x1.55555ap-3f, 0x1.555524p-5f, 0x1.11060cp-7f,
    0x1.6ce208p-10f, 0x1.b74e8p-13f); }
// Relative error: 2^-61
KERNEL F64 expm1_tail(F64 x) { return in_pairs(x, 0x1p-1, 0x1.5555555555554p-3, 0x1.55555555555dp-5,
    0x1.1111111111a6bp-7, 0x1.6c16c16bc52bap-10, 0x1.a01a019c26b2bp-13, 0x1.a01a03f4ca8ebp-16, 0x1.71de3c3ebc9b5p-19,
    0x1.27ddcfc9b3387p-22, 0x1.aebea2aa9e30ep-26, 0x1.2ef40aae8b4c5p-29); }

// 2 atanh(v / 2) = v + v^3 atanh_half_tail(v^2)
// Relative error: 2^-27.5
KERNEL F32 atanh_half_tail(F32 x) { return horner(x, 0x1.555502p-4f, 0x1.99d1cap-7f, 0x1.1ec068p-9f, 0x1.1ec95ep-11f); }
// Relative error: 2^-59.25
KERNEL F64 atanh_half_tail(F64 x) { return in_pairs(x, 0x1.5555555555535p-4, 0x1.99999999a072dp-7, 0x1.249249208e217p-9,
    0x1.c71c741b56723p-12, 0x1.745cb42e35342p-14, 0x1.3b1dd721ccb8cp-16, 0x1.10680303eaa3ap-18, 0x1.efd4302c3decfp-21,
    0x1.55c411126b7acp-23, 0x1.5c666ae23a6b5p-24); }

}  // namespace fastmath
