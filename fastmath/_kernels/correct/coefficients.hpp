// Written by tools/build/coefficients.py from coefficients.sollya. Do not edit.
#pragma once
#include "../floats.hpp"

namespace fastmath {

template <class T> constexpr T ln10_hi = is_same<T, f32> ? T(0x1.26bb1cp1f) : T(0x1.26bb1bbb55516p1);
template <class T> constexpr T ln10_lo = is_same<T, f32> ? T(-0x1.12aabap-25f) : T(-0x1.f48ad494ea3e9p-53);
template <class T> constexpr T erf_factor_hi = is_same<T, f32> ? T(0x1.20dd76p0f) : T(0x1.20dd750429b6dp0);
template <class T> constexpr T erf_factor_lo = is_same<T, f32> ? T(-0x1.f7ac92p-25f) : T(0x1.1ae3a914fed8p-56);

// erf(j / 4 + t) to degree 7. A row has two coefficients for each j, lowest first.
// Relative error: 2^-35.75
TABLE f64 short_erf_pieces[4][32] = {
    {0.0, 0x1.20dd7504270cbp0, 0x1.1af54e231aa4ap-2, 0x1.0f5d16037b0c7p0, 0x1.0a7ef5c184b82p-1, 0x1.c1efca4a32505p-1,
    0x1.6c1c9759ce955p-1, 0x1.492e42d7bc85ep-1, 0x1.af767a7415653p-1, 0x1.a911f096f8f3fp-2, 0x1.d8865d98b1b05p-1,
    0x1.e4652fad84f88p-3, 0x1.eea555713a197p-1, 0x1.e723726b01ff6p-4, 0x1.f92d077f8c9cdp-1, 0x1.b0553031b11f5p-5,
    0x1.fd9ae14277bfbp-1, 0x1.529b9e8d0d62dp-6, 0x1.ff40476030958p-1, 0x1.d4143a9f85d5dp-8, 0x1.ffcaa8f4c979cp-1,
    0x1.1d831711cc882p-9, 0x1.fff2cfb045545p-1, 0x1.3360ccd494893p-11, 0x1.fffd1ac41382cp-1, 0x1.2408e9b86e67ap-13,
    0x1.ffff6f9f67facp-1, 0x1.e9b5e8b4ff267p-16, 0x1.ffffe710d56efp-1, 0x1.6a5971d946761p-18, 0x1.fffffc2f171eep-1,
    0x1.d9374fa43449bp-21},
    {0.0, -0x1.8127465afe68dp-2, -0x1.0f5d1569902b5p-2, -0x1.3c97484fc2072p-2, -0x1.c1efc9a6a91fp-2,
    -0x1.2bf53624c43d8p-3, -0x1.edc5641df497fp-2, 0x1.b6e84a3b8728ap-6, -0x1.a911f0e4b69e3p-2, 0x1.1b614aec575a8p-3,
    -0x1.2ebf3e299cfbcp-2, 0x1.571d0268056d2p-3, -0x1.6d5a961e194b4p-3, 0x1.1c2a0368db2b4p-3, -0x1.7a4a89fd283b8p-4,
    0x1.7148c47177b4fp-4, -0x1.529b9dbd9c2ap-5, 0x1.8b0ae38c1b56bp-5, -0x1.074b5ff3094d9p-6, 0x1.63ef60dc4c57p-6,
    -0x1.64e3dbbffecdep-8, 0x1.119d9f5b7b142p-7, -0x1.a6a51b0dd5e51p-10, 0x1.69cf44d02c7b8p-9, -0x1.b60d6762ff0ebp-12,
    0x1.9db74c54b9604p-11, -0x1.8de3e293d802bp-14, 0x1.9aa49330f8936p-13, -0x1.3d0e67ede63dfp-16, 0x1.62cd00850cbafp-15,
    -0x1.bba3c393b463ep-19, 0x1.0b6514e7fda5fp-17},
    {0.0, 0x1.ce2d77790a4efp-4, 0x1.040d0570b3c15p-3, 0x1.47ed3b5eccebap-4, 0x1.76f0e54a31a0ap-3, 0x1.e03f2f5f09182p-8,
    0x1.349b00c02c8a6p-3, -0x1.b424da5af0087p-5, 0x1.1b62cfc9dea88p-4, -0x1.1b60cb909a762p-4, -0x1.938c972cba2b7p-8,
    -0x1.8283680424301p-5, -0x1.6d591269b87cbp-5, -0x1.e72b61590b2d9p-7, -0x1.8a0e1a818a21p-5, 0x1.b21ab826465b6p-8,
    -0x1.1a2d5cd89ce94p-5, 0x1.ace783a791a21p-7, -0x1.38aaca81976edp-6, 0x1.5d3cb4242f87ap-7, -0x1.1a8a65b5836abp-7,
    0x1.90ea4035b18e4p-8, -0x1.ab0b4272827bp-9, 0x1.6936d52621d88p-9, -0x1.11c59b0931093p-10, 0x1.0a7adc8cc0a9fp-10,
    -0x1.2c76ad7c5a4b1p-12, 0x1.4906b4c0b4263p-12, -0x1.1bfc2ca593cbap-14, 0x1.5863234619f8p-14, -0x1.d060f83f2df84p-17,
    0x1.35672bca3d915p-16},
    {0.0, -0x1.b582755106af1p-6, -0x1.499656178f635p-5, -0x1.0c3a9d587ed58p-6, -0x1.9761b5bab754p-5,
    0x1.53e6af17608d3p-8, -0x1.b71a0790fd8b5p-6, 0x1.2b3de9a1a200bp-6, 0x1.248a512b60ea2p-8, 0x1.eec7df2c73d91p-7,
    0x1.5a175e774a9e5p-6, 0x1.e138a5093330ep-9, 0x1.3b6df124084f1p-6, -0x1.325430207b57p-8, 0x1.2670241da3984p-7,
    -0x1.8accc021a378cp-8, 0x1.0ac275712a7edp-11, -0x1.bb27b3478eba6p-9, -0x1.7896580fa1912p-9, -0x1.67128fdc1d3e8p-11,
    -0x1.6dbaaf69cd133p-9, 0x1.17410ec0ff117p-11, -0x1.b32d62788e803p-10, 0x1.513ef199cb1e7p-11, -0x1.852605091a35ep-11,
    0x1.9a1a374ebf7b7p-12, -0x1.1701b0d5766a9p-12, 0x1.669d58848392fp-13, -0x1.4a963c6bbebfdp-14, 0x1.ed2eff69bec9cp-15,
    -0x1.47cd9801f071dp-16, 0x1.d6a1ed620bc1fp-17},
};

}  // namespace fastmath
