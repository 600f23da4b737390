"""The HTTP machinery under the routes: the application, problems, uploads and the server's life."""
