"""MLflow: logging a study, and serving the UI. Nothing here imports mlflow until it is needed."""
