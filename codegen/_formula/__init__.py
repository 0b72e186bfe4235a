"""The key `formula`: what an operator does to one element, typed once and printed many times."""
