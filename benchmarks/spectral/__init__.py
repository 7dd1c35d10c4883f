"""The max-volume paper's Hankel matrix and automata, which only a benchmark runs."""
