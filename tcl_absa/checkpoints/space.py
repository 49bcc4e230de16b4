"""A live demo of a pushed model, as a Space. The Hub's own widget runs no custom code."""

from huggingface_hub import SpaceCardData

from ..rendering import render

_REQUIREMENTS = "torch\ntransformers>=4.56,<6\nspacy>=3.8,<3.9\n"


def space_files(repository: str) -> dict[str, bytes]:
    """They need only the model's own pipeline, and not this project."""
    title = repository.partition("/")[2]
    about = SpaceCardData(title=title, sdk="gradio", python_version="3.11", app_file="app.py", models=[repository])
    card = f"---\n{about.to_yaml()}\n---\n\nA demo of [{repository}](https://huggingface.co/{repository}).\n"
    app = render("checkpoints/space_app.txt", repository=repository)
    return {"README.md": card.encode(), "app.py": app.encode(), "requirements.txt": _REQUIREMENTS.encode()}
