"""One file for each stage of a model. `stage.py` says what it holds; `order.py` lists them."""
