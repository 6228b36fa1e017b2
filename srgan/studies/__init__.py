"""What every comparison shares: conditions, methods, units, statistics, verdict and report."""
