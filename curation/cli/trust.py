"""Asks the user to trust what a project's settings run or send. `project.trust` enforces the answer."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from curation.cli.terminal import ProjectDirectory, open_project, print_lines

if TYPE_CHECKING:
    from curation.project.project import Project

app = typer.Typer()


@app.command("trust")
def trust_project(
    project_directory: ProjectDirectory,
    should_revoke: Annotated[bool, typer.Option("--revoke", help="Revoke every permission of this project.")] = False,
) -> None:
    """Allow a project to run its engines' commands and to send their keys."""
    from curation.project import trust

    with open_project(project_directory) as project:
        if should_revoke:
            print(f"Permissions revoked: {trust.revoke_all_permissions(project)}.")
            return
        permissions = trust.list_permissions(project.settings)
        trust.grant_permissions(project, permissions)
    print_lines(f"Allowed. {permission.describe()}" for permission in permissions)
    if not permissions:
        print("This project runs no command and sends no key.")


def prompt_for_trust(project: "Project") -> None:
    """Prompt for each missing permission, if there is a terminal to prompt on."""
    from curation.project import trust

    if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        return
    for permission in trust.find_missing_permissions(project, trust.list_permissions(project.settings)):
        if typer.confirm(f"{permission.describe()}\nAllow it, now and in future?", err=True):
            trust.grant_permissions(project, [permission])
