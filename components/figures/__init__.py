"""These modules draw takes with plotly."""
