"""Importing one of these modules switches that adapter on, for the rest of the process."""
