"""These forms and views are shared by the tabs."""
