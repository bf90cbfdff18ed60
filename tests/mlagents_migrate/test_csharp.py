import pytest


def agent(body, name="A", base="Agent"):
    return f"using Unity.MLAgents;\nclass {name} : {base}\n{{\n    {body}\n}}\n"


def reasons(report):
    return " ".join(note["reason"] for note in report["notes"])


def scene(*components):
    objects = (f"--- !u!114 &{number}\nMonoBehaviour:\n{fields}\n" for number, fields in enumerate(components, 1))
    return "%YAML 1.1\n" + "".join(objects)


def component(script, fields, game_object=7):
    return f"  m_GameObject: {{fileID: {game_object}}}\n  m_Script: {{fileID: 1, guid: {script}, type: 3}}\n{fields}"


ACTS = "public override void OnActionReceived(float[] a) { Move((int)a[0]); }"


@pytest.mark.parametrize(
    "body",
    [
        'void F() { /* Done() */ Log("Done() AgentReset"); }',
        "void F(Job job) { job.Done(); job.actionMasks = job.id; }",
        "void Done() { } void F() { Done(); }",
        "void F(int maxStep) { Use(maxStep, maxStep: 2); }",
        "int maxStep; void F() { this.maxStep = maxStep; }",
        "void F(List<float> list) { list.AddRange(list); System.Threading.Monitor.Enter(list); }",
        "void F() { jobs.ForEach(Done => Use(Done)); var job = new Job { maxStep = 3 }; }",
    ],
)
def test_the_users_own_names_stay(project, body):
    project.add("A.cs", agent(body))
    report = project.preview("--unity-package", "4.0")
    assert report["changes"] == report["notes"] == report["skipped"] == []


def test_another_librarys_agent_stays(project):
    project.add("A.cs", "using Crowd;\nclass A : Agent { void OnEnable() { Done(); } }")
    assert project.preview("--unity-package", "2.0")["changes"] == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("foreach (var each in team) each.Done();", "each.EndEpisode();"),
        ("team[0]?.Done();", "team[0]?.EndEpisode();"),
        ("GetComponent<B>().Done();", "GetComponent<B>().EndEpisode();"),
        ("var b = other as B; b.maxStep = 1;", "b.MaxStep = 1;"),
        ("GetComponent<B>().partner.AgentReset();", "partner.OnEpisodeBegin();"),
        ("var i = new AgentInfo { actionMasks = actionMasks };", "{ discreteActionMasks = actionMasks }"),
        ("GetComponent<CameraSensorComponent>().width = width;", ".Width = width;"),
    ],
)
def test_receivers_are_followed_across_files(project, old, new):
    project.add("A.cs", agent("public A partner;"))
    project.add("B.cs", "class B : A { }")
    project.add("Area.cs", f"using MLAgents;\nclass Area {{ List<B> team; void F() {{ {old} }} }}")
    project.migrate("--unity-package", "3.0")
    assert new in project.read("Area.cs")


def test_one_script_is_migrated_with_what_its_project_says(project):
    project.add("Packages/manifest.json", '{"dependencies": {"com.unity.ml-agents": "1.0.8"}}')
    project.add("Assets/A.cs", agent("void F() { Done(); }"))
    project.add("Assets/B.cs", "class B : A { void G() { Done(); } }")
    project.migrate(path="Assets/B.cs")
    assert "EndEpisode" in project.read("Assets/B.cs")
    assert "Done" in project.read("Assets/A.cs")


def test_a_rename_never_lands_on_the_users_own_method(project):
    project.add("A.cs", agent("void EndEpisode() { Done(); }"))
    report = project.preview("--unity-package", "2.0")
    assert report["changes"] == []
    assert "has its own EndEpisode" in reasons(report)


@pytest.mark.parametrize(
    ("files", "segment"),
    [
        ({"a.prefab": scene(component("aa", ""), component("bp", "    vectorActionSpaceType: 1"))}, "Continuous"),
        (
            {
                "a.unity": scene(
                    component("aa", ""),
                    component("bp", "      m_NumContinuousActions: 0\n      BranchSizes: 03000000"),
                    component("bp", "    VectorActionSpaceType: 1", game_object=8),
                )
            },
            "Discrete",
        ),
        (
            {
                "a.prefab": scene(component("aa", "  brain: {fileID: 1, guid: bb, type: 2}")),
                "b.asset": scene(component("lb", "    vectorActionSpaceType: 0", game_object=0)),
                "b.asset.meta": "guid: bb",
            },
            "Discrete",
        ),
        (
            {  # Only the prefab's instance in the scene names a brain.
                "a.unity": "%YAML 1.1\n--- !u!1001 &5\n    - target: {fileID: 1, guid: pp, type: 3}\n"
                "      propertyPath: brain\n      value: \n      objectReference: {fileID: 1, guid: bb, type: 2}\n",
                "b.asset": scene(component("lb", "    vectorActionSpaceType: 1", game_object=0)),
                "b.asset.meta": "guid: bb",
                "c.prefab": scene(component("aa", "  brain: {fileID: 0}")),
                "c.prefab.meta": "guid: pp",
            },
            "Continuous",
        ),
    ],
)
def test_action_kind_is_read_from_scenes_through_a_subclass(project, files, segment):
    for name, content in {"A.cs": agent(ACTS), "B.cs": "class B : A { }", "B.cs.meta": "guid: aa", **files}.items():
        project.add(name, content)
    project.migrate("--unity-package", "2.0")
    assert f"var a = actionBuffers.{segment}Actions;" in project.read("A.cs")


def test_an_unknown_action_kind_is_asked_for(project):
    project.add("A.cs", agent(ACTS))
    report = project.preview("--unity-package", "2.0")
    assert report["changes"] == []
    assert "--actions A=discrete" in report["notes"][0]["remedy"]
    assert project.preview("--unity-package", "2.0", "--actions", "A=discrete")["changes"]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("o[0] = 1f; o[1] = up ? 2.0f : Axis() * 2;", "o[0] = 1; o[1] = up ? 2 : (int)(Axis() * 2);"),
        ("Array.Clear(o, 0, 2);", "private void FillHeuristicActions(float[] o)"),
        ("base.Heuristic(o);", "{ base.Heuristic(actionBuffers); }"),
    ],
)
def test_discrete_heuristics(project, body, expected):
    project.add("A.cs", agent(f"public override void Heuristic(float[] o) {{ {body} }}"))
    project.migrate("--unity-package", "2.0", "--actions", "discrete")
    assert expected in project.read("A.cs")


def test_reset_parameters_take_their_default_from_the_scene(project):
    project.add("a.unity", scene(component("ac", "  resetParameters:\n    - key: mass\n      value: 1.5")))
    project.add("A.cs", agent('void F(Academy a) { m = a.resetParameters["mass"] + a.resetParameters["size"]; }'))
    report = project.migrate("--unity-package", "1.0")
    assert 'EnvironmentParameters.GetWithDefault("mass", 1.5f) + a.resetParameters["size"]' in project.read("A.cs")
    assert "resetParameters no longer exists" in reasons(report)


def test_users_code_in_the_old_namespace_stays_reachable(project):
    project.add("Tool.cs", "namespace MLAgents\n{\n    class Tool { Agent agent; }\n}\n")
    project.add("A.cs", "using MLAgents;\nclass A : Agent { Tool tool; MLAgents.Tool other; }\n")
    project.add("B.cs", "using MLAgents;\nclass B : MLAgents.Agent { MLAgents.BrainParameters p; }\n")
    project.migrate("--unity-package", "1.0")
    assert project.read("Tool.cs").startswith("using Unity.MLAgents;\n\nnamespace MLAgents\n")
    assert project.read("A.cs").startswith("using MLAgents;\nusing Unity.MLAgents;\nclass A : Agent { Tool tool; MLA")
    assert project.read("B.cs") == (
        "using Unity.MLAgents;\nclass B : Unity.MLAgents.Agent { Unity.MLAgents.Policies.BrainParameters p; }\n"
    )


def test_image_axes_change_only_when_the_source_is_known(project):
    project.add("A.cs", "using Unity.MLAgents.Sensors;\nclass A { object s = ObservationSpec.Visual(h, w, 3); }")
    report = project.preview("--unity-package", "3.0")
    assert report["changes"] == []
    assert "both orders compile" in reasons(report)
    assert project.preview("--unity-package", "3.0", "--from", "3.0")["changes"] == []
    project.migrate("--unity-package", "3.0", "--from", "2.0")
    assert "Visual(height: h, width: w, channels: 3)" in project.read("A.cs")


def test_every_branch_of_a_conditional_is_migrated_or_reported(project):
    project.add("A.cs", agent("void F() {\n#if X\nDone();\n#elif Y\nDone();\n#else\nDone();\n#endif\n}"))
    project.add("B.cs", agent("\n#if X\nvoid F() {\n#else\nvoid G() {\n#endif\nDone(); }", name="B"))
    report = project.migrate("--unity-package", "2.0")
    assert "#if X\nEndEpisode();\n#elif Y\nEndEpisode();\n#else\nEndEpisode();\n#endif" in project.read("A.cs")
    assert [(note["file"], note["line"]) for note in report["notes"]] == [("B.cs", 7)]


def test_an_actuator_gains_a_heuristic(project):
    project.add("A.cs", "using Unity.MLAgents.Actuators;\nclass A : IActuator\n{\n\tpublic void ResetData() { }\n}\n")
    project.migrate("--unity-package", "2.0")
    assert "\tpublic void Heuristic(in ActionBuffers actionBuffersOut)\n\t{\n\t}\n}" in project.read("A.cs")


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("void F() { if (fell) { Done(); } Move(); }", "ends at once"),
        ("void F() { while (x) { Done(); } }", "ends at once"),
        ("void F() { if (fell) { Done(); return; } Move(); }", ""),
        ('void F() { Invoke("Done", 1f); }', "is now EndEpisode"),
        ("public override void OnEpisodeBegin() { EndEpisode(); }", "throws inside"),
        ("public override void Heuristic(float[] o) { if (up) o[0] = 1; }", "start from zero"),
        ("public override void Heuristic(float[] o) { o = new float[1]; }", "has no effect"),
        ("public override void AgentAction(float[] a, string t) { Log(t); }", "Text and custom actions"),
        ("public override void CollectObservations() { AddVectorObs(1); SetActionMask(1); }", "SetActionMask no"),
        ("public override void AgentOnDone() { }", "AgentOnDone no longer"),
    ],
)
def test_what_needs_a_person_is_reported_at_its_line(project, body, reason):
    project.add("A.cs", agent(body))
    report = project.preview("--unity-package", "2.0", "--actions", "continuous")
    assert [note["line"] for note in report["notes"] if reason in note["reason"]] == ([4] if reason else [])


def sensor(body, head=""):
    usings = "using Unity.MLAgents;\nusing Unity.MLAgents.Sensors;\nusing Unity.MLAgents.Actuators;\n"
    write = "public int Write(ObservationWriter writer) { writer[a, b, c] = 1; return 1; }"
    return f"{usings}{head}\nclass S : ISensor\n{{\n    {write}\n    {body}\n}}\n"


SPEC = "public ObservationSpec GetObservationSpec() => ObservationSpec.Visual(3, 84, 84);"
OLD_SPEC = "public int[] GetObservationShape() { return new[] { 84, 84, 3 }; }"


@pytest.mark.parametrize("flags", [(), ("--from", "3.0")])
@pytest.mark.parametrize(
    "head",
    [
        "// was Barracuda\n/* MLAgents sensor */",
        'class Log { string s = "Unity.Barracuda WriteMask()"; }',
        "namespace MLAgents { class Tool { } }",
        "class Barracuda { int resetParameters, agentParameters; void AgentOnDone() { } }",
        "class Tool { void Heuristic(float x) { CreateSensor(); } void CreateSensor() { } void WriteMask() { } }",
        "class Tool { int GetCompressionType() => 0; void AgentAction(int a, int b) { } }",
    ],
)
def test_comments_strings_and_the_users_names_do_not_date_a_file(project, head, flags):
    project.add("S.cs", sensor(SPEC, head))
    report = project.preview("--unity-package", "3.0", *flags)
    assert report["changes"] == report["skipped"] == []
    assert ("both orders compile" in reasons(report)) == (not flags)


@pytest.mark.parametrize(
    "old",
    [
        sensor(OLD_SPEC),
        sensor("", "using Unity.Barracuda;"),
        sensor("", "class A : Agent { void F(IDiscreteActionMask mask) { mask.WriteMask(0, new[] { 1 }); } }"),
        sensor("", "class A : Agent { public override void Heuristic(float[] o) { } }"),
        sensor("", "class C : SensorComponent { public override ISensor CreateSensor() { return new S(); } }"),
        sensor("").replace("Unity.", "").replace("ObservationWriter", "WriteAdapter"),
    ],
)
def test_each_file_is_dated_by_its_own_use_of_the_toolkit(project, old):
    project.add("Old.cs", old)
    project.add("New.cs", new := sensor(SPEC).replace("class S", "class T"))
    project.migrate("--unity-package", "3.0", "--actions", "continuous")
    assert "writer[h: a, w: b, ch: c]" in project.read("Old.cs")
    assert project.read("New.cs") == new


def test_a_stated_version_keeps_the_axes_of_a_file_that_looks_older(project):
    project.add("A.cs", sensor(SPEC, "using Unity.Barracuda;"))
    project.add("B.cs", sensor(OLD_SPEC).replace("class S", "class T"))
    report = project.migrate("--unity-package", "3.0", "--from", "3.0")
    assert "Visual(3, 84, 84)" in project.read("A.cs")
    assert "Visual(height: 84, width: 84, channels: 3)" in project.read("B.cs")
    assert {note["file"] for note in report["notes"] if "both orders" in note["reason"]} == {"A.cs", "B.cs"}
