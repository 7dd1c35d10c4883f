"""Sorting candidates into groups that would teach the same thing."""
