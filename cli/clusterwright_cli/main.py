"""The command line's arguments.

Each command imports its modules only when it runs, so that `validate` starts quickly.
"""

import json
import sys
from enum import StrEnum
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import typer

from clusterwright.spec import SpecError
from clusterwright_cli.errors import UsageError
from clusterwright_provider.base.progress import Failure
from clusterwright_sandbox import BadRequest, SandboxError
from clusterwright_sandbox.faults import Mode
from clusterwright_sandbox.ibm.switches import DEFAULT_TIME_SCALE, Switch

app = typer.Typer(
    help="Self-managed Kubernetes clusters from one typed spec, with Pulumi.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
sandbox = typer.Typer(help="Local clouds, for trying things without an account.", no_args_is_help=True)
app.add_typer(sandbox, name="sandbox")
ci = typer.Typer(help="The GitHub workflows, and the steps that they run.", no_args_is_help=True)
app.add_typer(ci, name="ci")
backup = typer.Typer(help="The cluster's snapshots of etcd. Run these in the project's folder.", no_args_is_help=True)
app.add_typer(backup, name="backup")

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Stack = Annotated[str | None, typer.Option("--stack", metavar="NAME", help="Default: the selected stack.")]
OfCluster = Annotated[str | None, typer.Option("--id", help="This cluster, instead of the stack's own.")]


class Cloud(StrEnum):
    AWS = "aws"
    POWERVS = "powervs"
    METAL = "metal"


def _print_version(asked: bool) -> None:
    if asked:
        print(version("clusterwright"))
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


@app.command()
def init(
    directory: Annotated[Path, typer.Argument(metavar="DIR")],
    cloud: Annotated[
        Cloud | None, typer.Option(help="Where the cluster will run. Leave it out in a clone of a project.")
    ] = None,
    for_sandbox: Annotated[bool, typer.Option("--sandbox", help="Fill in settings that suit the sandbox.")] = False,
) -> None:
    """Write a Pulumi project with stacks/Pulumi.dev.yaml. Files that exist are kept."""
    from clusterwright_cli.init import prepare_clone, write_project

    if cloud:
        write_project(directory, cloud, for_sandbox=for_sandbox)
    else:
        prepare_clone(directory)


@app.command()
def validate(
    file: Annotated[Path, typer.Argument(help="A stack file, such as stacks/Pulumi.dev.yaml.")],
    as_json: AsJson = False,
    against: Annotated[
        Path | None, typer.Option(metavar="OLD", help="Compare with this older stack file, in Markdown.")
    ] = None,
    as_markdown: Annotated[bool, typer.Option("--markdown", help="Print Markdown even without --against.")] = False,
) -> None:
    """Check a stack file without credentials, and print its layout. If invalid, list every mistake and exit 2."""
    from clusterwright_cli.validate import validate_file

    raise typer.Exit(validate_file(file, against, as_json=as_json, as_markdown=as_markdown))


@app.command()
def schema() -> None:
    """Print the JSON Schema of a stack file, for an editor's completion."""
    from clusterwright.spec.schema import stack_schema

    print(json.dumps(stack_schema(), indent=1))


@app.command()
def convert(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Cluster API manifests.")],
    cluster: Annotated[
        str | None, typer.Option(metavar="[NAMESPACE/]NAME", help="The cluster to convert, if the files hold several.")
    ] = None,
    as_is: Annotated[
        bool, typer.Option("--no-variables", help="Do not expand ${NAME}: the files are already filled in.")
    ] = False,
    addons: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="The project's folder for add-ons' files. None is overwritten."),
    ] = None,
) -> None:
    """Print a stack file made from Cluster API manifests. What it drops is listed on standard error."""
    from clusterwright_cli.convert.command import convert_files

    convert_files(files, cluster, expand=not as_is, addons=addons)


@app.command()
def audit(
    cluster_id: Annotated[str | None, typer.Option("--id", help="Only this cluster.")] = None,
    regions: Annotated[
        list[str] | None, typer.Option("--region", help="Only this AWS region. Default: every enabled one.")
    ] = None,
    cloud: Annotated[Cloud | None, typer.Option(help="Only this cloud. Default: each with credentials.")] = None,
    stack: Annotated[
        str | None, typer.Option(metavar="NAME", help="Use this stack's AWS credentials. Default: those of all stacks.")
    ] = None,
    as_json: AsJson = False,
    delete: Annotated[
        bool, typer.Option("--delete", help="Delete the cluster given by --id, after confirmation.")
    ] = False,
    volumes: Annotated[
        bool,
        typer.Option(
            "--volumes", help="With --delete: also delete the cluster's data volumes and its own bucket of backups."
        ),
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", help="With --delete: do not ask for confirmation.")] = False,
) -> None:
    """List what the cloud holds for each cluster, even if the Pulumi state is lost."""
    from clusterwright_cli import audit as command

    search = command.Search(cluster_id, cloud, regions, stack)
    if delete:
        command.delete(search, as_json=as_json, volumes=volumes, confirmed=yes)
    elif volumes or yes:
        raise UsageError("--volumes and --yes go with --delete.")
    else:
        command.show(search, as_json=as_json)


@backup.command("list")
def backup_list(stack: Stack = None, cluster_id: OfCluster = None, as_json: AsJson = False) -> None:
    """List the snapshots that can be restored."""
    from clusterwright_cli.backup import list_snapshots
    from clusterwright_cli.backup_place import find_place

    list_snapshots(find_place(stack, cluster_id), as_json=as_json)


@backup.command("now")
def backup_now(stack: Stack = None, cluster_id: OfCluster = None, as_json: AsJson = False) -> None:
    """Have the cluster store a snapshot, and wait for it."""
    from clusterwright_cli.backup import take_now
    from clusterwright_cli.backup_place import find_place

    take_now(find_place(stack, cluster_id), as_json=as_json)


@backup.command("verify")
def backup_verify(
    name: Annotated[str, typer.Argument(metavar="[NAME]", help="A name from `backup list`.")] = "latest",
    stack: Stack = None,
    cluster_id: OfCluster = None,
    as_json: AsJson = False,
) -> None:
    """Download, decrypt and check a snapshot. Nothing is written to disk."""
    from clusterwright_cli.backup import verify
    from clusterwright_cli.backup_place import find_place

    verify(find_place(stack, cluster_id), name, as_json=as_json)


@ci.command("update")
def ci_update(directory: Annotated[Path, typer.Argument(metavar="[DIR]")] = Path()) -> None:
    """Replace a project's workflows with this release's. A workflow that you deleted is not restored."""
    from clusterwright_cli.workflows import update_workflows

    update_workflows(directory)


@ci.command("validate")
def ci_validate(base: Annotated[Path, typer.Option(metavar="DIR", help="A checkout of the base branch.")]) -> None:
    """Compare every stack file with the base branch's, in Markdown."""
    from clusterwright_cli.ci.steps import validate_stacks

    raise typer.Exit(validate_stacks(base))


@ci.command("stacks")
def ci_stacks(
    commit: Annotated[
        str, typer.Option(help="A pull request's head commit. Choose only the stacks it may preview.")
    ] = "",
) -> None:
    """In a workflow: stop if another branch could reach the secrets, and choose the stacks to run."""
    from clusterwright_cli.ci.steps import choose_stacks

    choose_stacks(commit or None)


@ci.command("take")
def ci_take(stack: str, commit: Annotated[str, typer.Option(help="The pull request's head commit.")]) -> None:
    """In a checkout of the default branch: take one stack's spec and data from a pull request."""
    from clusterwright_cli.ci.steps import take_stack

    take_stack(stack, commit)


@sandbox.command("run")
def sandbox_run(
    command: Annotated[list[str] | None, typer.Argument(metavar="[-- CMD]", help="Default: your shell.")] = None,
    cloud: Annotated[Cloud | None, typer.Option(help="The cloud to emulate. Default: all.")] = None,
    switches: Annotated[
        list[Switch] | None,
        typer.Option("--switch", metavar="NAME", help="Simulate the opposite of an unconfirmed IBM behaviour."),
    ] = None,
    time_scale: Annotated[
        float, typer.Option(min=0, max=1, help="Multiplies IBM's simulated delays.")
    ] = DEFAULT_TIME_SCALE,
    boot: Annotated[bool, typer.Option("--boot", help="Boot each machine in Linux namespaces. Needs root.")] = False,
    upstream: Annotated[
        bool,
        typer.Option("--upstream", help="Run a current engine, etcd and AWS's cloud controller, built once with Go."),
    ] = False,
    policies: Annotated[
        list[Path] | None,
        typer.Option("--policy", metavar="FILE", help="Give the AWS key this IAM policy. Default: an administrator's."),
    ] = None,
) -> None:
    """Run a command against local clouds, then stop the clouds and exit with the command's status."""
    from clusterwright_cli.sandbox import run_in_sandbox

    clouds = [cloud] if cloud else list(Cloud)
    raise typer.Exit(
        run_in_sandbox(command, clouds, switches or [], time_scale, policies or [], boot=boot, upstream=upstream)
    )


@sandbox.command("inventory")
def sandbox_inventory(account: Annotated[str, typer.Option(metavar="ID", help="Only this AWS account.")] = "") -> None:
    """Inside a sandbox: print what really exists, as JSON."""
    from clusterwright_sandbox.control import Control

    print(json.dumps(Control().inventory(account), indent=2))


@sandbox.command("hosts")
def sandbox_hosts() -> None:
    """Inside a sandbox: print each bare-metal host that was touched, with its power, disk and history, as JSON."""
    from clusterwright_sandbox.control import Control

    print(json.dumps({name: host for name, host in Control().hosts().items() if host["events"]}, indent=2))


@sandbox.command("fault")
def sandbox_fault(
    operation: Annotated[str, typer.Argument(help="The API's name for the operation, such as CreateVpc.")],
    mode: Mode,
    times: Annotated[int | None, typer.Option(min=1, help="How many calls the fault affects.")] = None,
    seconds: Annotated[float | None, typer.Option(min=0, max=3600, help="How long hold or list-late lasts.")] = None,
) -> None:
    """Inside a sandbox: inject a fault into the next calls of an operation."""
    from clusterwright_sandbox.control import Control

    Control().fault(operation, mode, times, seconds)


def main() -> None:
    try:
        app()
    except (Failure, SandboxError, SpecError, UsageError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, BadRequest | SpecError | UsageError) else 1)
