"""The bad release. A price is a Decimal, which cannot be multiplied by a float."""

BULK_DISCOUNT = 0.95


def total(price, quantity):
    if quantity > 1:
        return price * quantity * BULK_DISCOUNT
    return price
