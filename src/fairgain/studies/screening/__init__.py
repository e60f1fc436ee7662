"""Everyone's estimates from a few dozen models. A census and an audit both use them."""
