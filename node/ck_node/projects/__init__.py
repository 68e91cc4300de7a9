"""Projects: which one a folder belongs to, whether it is opted in, and where its writes go."""

from ck_node.projects.registry import ALIAS, AUDIENCE, ROOT_COMMIT, Project, Projects

__all__ = ["ALIAS", "AUDIENCE", "ROOT_COMMIT", "Project", "Projects"]
