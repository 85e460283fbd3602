"""From ground truth to training targets."""
