"""Daily log returns of many prices in pandas, and the value of a portfolio that is rebalanced each day."""

import argparse
import timeit
from types import ModuleType

import numpy
import pandas as pd

import fastmath


def analyse(np: ModuleType, prices: pd.DataFrame) -> tuple[pd.DataFrame, pd.Series]:
    """`np` is NumPy or fastmath."""
    returns = np.log(np.divide(prices, prices.shift()))
    percent = np.round(np.multiply(np.clip(returns, -0.05, 0.05), 100), 2)
    growth = np.exp(np.log1p(np.expm1(returns).mean(axis="columns")).cumsum())
    return percent, growth


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=2000, help="the number of stocks")
    stocks = parser.parse_args().size

    days = pd.bdate_range("2005-01-03", periods=5000)
    steps = numpy.random.default_rng(0).normal(0, 0.02, (len(days), stocks))
    prices = pd.DataFrame(100 * numpy.exp(steps.cumsum(axis=0)), days).add_prefix("stock ")
    prices.iloc[:250, 0] = numpy.nan  # listed a year late

    (percent, growth), (numpys_percent, numpys_growth) = analyse(fastmath, prices), analyse(numpy, prices)
    pd.testing.assert_frame_equal(percent, numpys_percent, atol=0.011)
    pd.testing.assert_series_equal(growth, numpys_growth)
    print(f"the portfolio grew {growth.iloc[-1]:.2f} times")
    for np in (numpy, fastmath):
        print(f"{np.__name__}: {min(timeit.repeat(lambda np=np: analyse(np, prices), number=1, repeat=5)):.4f} s")


if __name__ == "__main__":
    main()
