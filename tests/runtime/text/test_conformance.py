from edward_runtime import Glossary


def test_conformance(conformance_case, scripted):
    case, shown = conformance_case, set()

    def model(source):
        shown.add(source)
        answer = case["answers"].get(source)
        return source if answer is None else answer

    bundle = {"directions": [case["direction"]], "vocabulary": case["vocabulary"]}
    translator = scripted(model, case["max_length"], **bundle, **case.get("rules", {}))
    arguments = (case["text"], case["direction"])
    glossary = Glossary(case["glossary"]) if "glossary" in case else None
    options = {"glossary": glossary, "format": case.get("format", "text")}
    translation = translator.translate(*arguments, **options)
    assert shown == set(case["answers"])
    assert translation == case["translation"]
    assert "".join(translator.stream(*arguments, **options)) == translation
