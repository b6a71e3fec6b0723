"""The attack `general`, which needs only a sample's arrays and so serves any model."""
