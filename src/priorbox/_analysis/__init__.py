"""Coverage, fitting, identifying and plots."""
