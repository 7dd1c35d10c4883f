"""How good a model is, when to stop, and which annotations to doubt."""
