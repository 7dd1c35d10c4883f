"""The first labels of a project, in the loop as shipped: `python -m benchmarks.yardstick`."""
