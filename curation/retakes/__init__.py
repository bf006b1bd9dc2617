"""Directed retakes, and the triplets that train the refiner behind them."""
