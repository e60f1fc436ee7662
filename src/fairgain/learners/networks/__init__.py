"""Neural networks trained with DP-SGD, on two engines."""
