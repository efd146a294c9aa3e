"""The benchmark's driver: rows of measurements, and their reports."""
