"""The correlation methods. `methods.py` lists them; `measure.py` says what each must offer."""
