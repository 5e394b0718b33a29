"""Says what an add-on consists of, without a cluster."""

from functools import partial

from clusterwright.addons.content import is_download, is_text, secrets_of
from clusterwright.addons.objects import NOTHING, repeats_in, summary_of
from clusterwright.addons.redaction import without_secrets
from clusterwright.contract.addons import Answer, Answers, Content, Question, Questions, Summary
from clusterwright.spec import SpecError
from clusterwright_provider.addons.charts import render
from clusterwright_provider.addons.downloads import earlier_objects, objects_of
from clusterwright_provider.addons.helm import helm, major_version
from clusterwright_provider.base.parallel import side_by_side
from clusterwright_provider.base.progress import Failure


def preview_addons(asked: Questions) -> Answers:
    if asked["uninstallsChart"]:
        major_version()
    return Answers(answers=side_by_side(partial(_answer, question) for question in asked["questions"]))


def summary_in_place(content: Content) -> Summary:
    """Describes what the first control plane has applied. It downloads nothing, as only machines may reach the URLs."""
    parts = content.get("manifests", ())
    summary = summary_of(objects_of(content["addon"], filter(is_text, parts)), content["namespace"])
    return {**summary, "unread": list(filter(is_download, parts))}


def _answer(question: Question) -> list[Answer]:
    content = question["content"]
    addon, namespace, secrets = content["addon"], content["namespace"], secrets_of(content)
    try:
        if "chart" in content:
            with helm(secrets=secrets) as program:
                rendered = render(program, addon, content["chart"], namespace, question["apis"])
            objects = [*rendered.crds, *rendered.objects]
        else:
            objects = objects_of(addon, content["manifests"])
            if addon.startswith("addons.") and (problems := list(repeats_in(addon, objects, namespace))):
                raise SpecError(problems)
        summary = summary_of(objects, namespace)
    except SpecError as error:
        found = [(problem.field, without_secrets(problem.message, secrets)) for problem in error.problems]
        return [Answer(summary=NOTHING, earlier={}, problems=found)]
    except Failure as failure:
        return [Answer(summary=NOTHING, earlier={}, problems=[(addon, str(failure))])]
    return [Answer(summary=summary, earlier=earlier_objects(addon, question["earlier"], namespace), problems=[])]
