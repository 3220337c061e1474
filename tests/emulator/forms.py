"""Runs a model as viper, as unrolled and as looped bytecode, with the heap locked.

`load` falls back in silence from a form that is wrong, and the answers are then right all the
same. So each form's module signs in, and the board says whose function the model really calls.
"""

from helihubot.export.modules import model_files
from tests.models import install, reference_answers

FORMS = ("viper", "unrolled", "looped")

_SIGNATURES = """
modules = {}
def form_of(model):
    return [form for form, module in modules.items() if module.get("score") is model.score]
"""
_RUN = """
import micropython, perceptron, signatures
from array import array
from rows import TAKES
def run(model):
    print(*signatures.form_of(model))
    for take in TAKES:
        model.restart()
        for row in take:
            fixed = array("i", row)
            micropython.heap_lock()
            answer = model.score(fixed)
            micropython.heap_unlock()
            print(answer, *(model.scores if answer >= 0 else ()))
run(perceptron.load())
"""


def files_for(form, files):
    """Of a model's `files`, the forms: signed, and with none that is quicker than `form`."""
    signed = {"signatures.py": _SIGNATURES}
    for other in FORMS:
        name = f"perceptron_model_{other}.py"
        source = f"{files.get(name)}\n__import__('signatures').modules[{other!r}] = globals()\n"
        offered = name in files and FORMS.index(other) >= FORMS.index(form)
        signed[name] = source if offered else "raise ImportError\n"
    return signed


def assert_every_form_answers_as_the_reference(board, model, *takes, forms=FORMS):
    """A model that is teachable, or too large to unroll, has fewer `forms`."""
    install(board, model, serve=False)
    board.put({"rows.py": f"TAKES = {takes}"})
    answers = [answer for take in takes for answer in reference_answers(model, take)]
    lines = [" ".join(map(str, [answer, *z * (answer >= 0)])) for answer, z in answers]
    files = model_files(model)
    for form in forms:
        board.put(files_for(form, files))
        ran, *printed = board.run(_RUN).splitlines()
        assert ran == form, f"the board dropped the {form} form, and ran the {ran} one"
        assert printed == lines, form
