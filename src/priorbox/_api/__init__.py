"""The classes and functions that users call, and all checking of their input."""
