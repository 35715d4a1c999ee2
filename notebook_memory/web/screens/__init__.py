"""What each page shows and each form does. `web/views.py` lists their routes."""
