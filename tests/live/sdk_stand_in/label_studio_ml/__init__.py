"""A stand-in for label-studio-ml 2.x, which is in no package registry. It has the habits that Winnow must fit."""
