"""The Go templates of a `valuesTemplate`. Each expected text is what Go prints."""

import pytest

from clusterwright_cli.convert.addons.template_functions import Partial
from clusterwright_cli.convert.addons.template_syntax import TemplateError
from clusterwright_cli.convert.addons.templates import render

FACTS = Partial(name="shop", port=443, ranges=["a/8", "b/9"], labels={"z": "1", "a.b/c": "2"}, spec=Partial(on=True))
RENDERED = [
    ("{{ .name }}:{{.port}} {{ .spec.on }} {{ .ranges }}", "shop:443 true [a/8 b/9]"),
    ("a \n {{- .name -}} \n b {{- /* }} */ -}} c {{-3}}", "ashopbc -3"),
    ('{{ index .ranges 1 }} {{ index .labels "a.b/c" }} {{ (index . "spec").on }}', "b/9 2 true"),
    ("{{ range $i, $r := .ranges }}{{ $i }}={{ $r }},{{ . }},{{ $.name }};{{ end }}", "0=a/8,a/8,shop;1=b/9,b/9,shop;"),
    ("{{ range $v := .labels }}{{ $v }}{{ end }}{{ range .labels.no }}x{{ else }}none{{ end }}", "21none"),
    ('{{ if eq .name "a" "b" }}1{{ else if and .spec.on (ne .port 80) }}2{{ else }}3{{ end }}', "2"),
    ("{{ with .spec }}{{ .on }}{{ end }}{{ with .labels.no }}x{{ else }}{{ .name }}{{ end }}", "trueshop"),
    ("{{ $a := 1 }}{{ if true }}{{ $a = 2 }}{{ $a := 3 }}{{ $a }}{{ end }}{{ $a }}", "32"),
    ('{{ "{{" }} {{ `{{ $labels.pod }}` }} {{ "a\\"}}" }}', '{{ {{ $labels.pod }} a"}}'),
    (
        '{{ printf "%s:%d %v%%" .name .port true }} {{ len .ranges }} {{ not .name }} {{ or "" 7 }}',
        "shop:443 true% 2 false 7",
    ),
    ('{{ .ranges | join "," | quote }} {{ .labels.no | default "x" | upper | squote }}', "\"a/8,b/9\" 'X'"),
    ('{{ first .ranges | replace "/" "-" | trimPrefix "a" }} {{ last .ranges | trimSuffix "9" }}', "-8 b/"),
    ('{{ contains "ho" .name }} {{ hasPrefix "ho" .name }} {{ toString .port | lower }}', "true false 443"),
    ("a:{{ toJson .labels | nindent 2 }}", 'a:\n  {"a.b/c":"2","z":"1"}'),
]


@pytest.mark.parametrize(("template", "text"), RENDERED)
def test_rendering(template, text):
    assert render(template, FACTS) == (text, {})


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        (".spec.host", ".spec.host"),
        ('.spec.host | default "x" | quote', ".spec.host"),
        ("index .ranges 2", "the field 2"),
        (".name | sha256sum", "the function sha256sum"),
        ("toJson .spec", "the function toJson"),
        ('printf "%d" .name', "the function printf"),
        ("indent 99999999999 .name", "the function indent"),
        (".labels.no", "a map, or a label that is not set"),
    ],
)
def test_what_cannot_be_known_leaves_a_marker(expression, cause):
    text, unknowns = render(f"{{{{ {expression} }}}}", FACTS)
    assert unknowns == {text: cause}


@pytest.mark.parametrize(
    ("template", "words"),
    [
        ("{{ if .spec.host }}a{{ end }}", "depends on .spec.host"),
        ("{{ range .spec }}a{{ end }}", "has a range over"),
        ("{{ if true }}", "lacks the end of one if"),
        ("{{ end }}", "belongs to nothing"),
        ("a\n{{ .name", "cannot be read on its line 2"),
        ('{{ template "a" }}', "uses template"),
        *(
            (f"{{{{ {odd} }}}}", "cannot be read")
            for odd in ("$no", "(.name", ".name)", "1 2", ".name |", "1.5", "$a :=")
        ),
        ("{{ }}", "is empty"),
        ("{{ if true }}" * 2000, "nested too deeply"),
        ("{{ " + "(" * 2000 + " }}", "nested too deeply"),
        ("{{ range $.ranges }}" * 30 + "{{ end }}" * 30, "too much text"),
        ('{{ $a := "aa" }}' + '{{ $a = printf "%s%s" $a $a }}' * 60 + "{{ if $a }}{{ end }}", "the function printf"),
    ],
    ids=lambda text: text[:30],
)
def test_refusals(template, words):
    with pytest.raises(TemplateError, match=words):
        render(template, FACTS)
