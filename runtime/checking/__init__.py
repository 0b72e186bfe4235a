"""Checking each kernel against the CPU while a program runs."""
