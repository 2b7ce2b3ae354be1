"""Games of two hidden armies, such as Junqi: their rules, and what learns them."""
