import numpy as np

# A test stores here the function that the operator `call` is to run.
action = None


def call(x):
    return action(x)


def negate_into(x, result):
    np.negative(x, out=result)


def add_1_and_10(a, b):
    a += 1
    b += 10


def add_1_then_other(a, other):
    a += 1
    a += other
