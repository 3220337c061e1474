"""Makes the entry points of a model's viper form, each with an array of all that it works on.

A global takes a hundred instructions to find, and a word of that array takes two. Some of the words
say how this build lays out its objects, so that lists, tuples and arrays can be read in place.
The form has no state of its own, so one copy of its code can serve every `load` of a model.
"""

from array import array

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# The layout. A word that has any of TAGS set is no pointer.
TAGS = 0
ARRAY = 1
LIST = 2
TUPLE = 3
FLOAT = 4  # The type of floats, where they are objects.
SINGLE = 5  # The same, if they have 32 bits.
UNBOXED = 6  # The tag of floats, where they are words.
ITEMS = 7  # Those of the list into which GATHER copies any other sequence.
# Objects.
GATHER = 8
SLOWLY = 9  # Fills `encoded`, or raises.
NARROWED = 10  # An array("f") of one, which rounds any float to 32 bits.
NONE = 11
FALSE = 12
TRUE = 13

TAKES_FIXED = 14
DECIDES = 15  # If 0, the entry point only fills `encoded`. If 2, it gives numbers.
# The addresses of the form's BUFFERS, then those buffers as objects, then the answers from "wait".
ADDRESSES = 16

NO_LAYOUT = (-1, 0, 0, 0, 0, 0, 0, 0)


def find_layout(form: "Any") -> "tuple[int, ...]":
    """The words up to ITEMS; NO_LAYOUT unless known objects are as the front end reads them."""
    word, peek = form.word_of, form.peek
    numbers, items = array("i", [5]), [5]
    for value in (-6, 7):  # Now they have room to spare, so their length is no other field.
        numbers.append(value)
        items.append(value)
    things = numbers, items, tuple(items)
    if word(-6) != -11 or any(word(x) & 3 or (word(x) - id(x)) % (1 << 32) for x in things):
        return NO_LAYOUT
    a, b, c = [[peek(word(thing), k) for k in range(4)] for thing in things]
    if (a[1] & 0xFF, a[2], a[3]) != (ord("i"), 3, form.address_of(numbers)):
        return NO_LAYOUT
    if b[1:3] != [4, 3] or b[3] & 3 or peek(b[3], 1) != -11 or c[1:] != [3, 11, -11]:
        return NO_LAYOUT
    sample = 3 / 2
    unboxed = word(sample) & 3
    boxed = 0 if unboxed else peek(word(sample), 0)
    single = boxed and sample + 2**-30 == sample and peek(word(sample), 1) == 0x3FC00000
    gathered = peek(word(form.gathered), 3)
    return 3, a[0], b[0], c[0], boxed, boxed if single else 0, unboxed, gathered


def link(form: "Any", model: "Any", layout: "tuple[int, ...]") -> None:
    """Give `form` the `classify` and `score` that bytecode has, and `index_of` and `encoder`."""
    word = form.word_of
    bound = dict(model.bound, encoded=model.encoded, scales=form.scales, narrowed=form.narrowed)
    buffers = [bound[name] for name in form.BUFFERS]
    if any(form.address_of(buffer) & 3 for buffer in buffers):  # Frozen bytes may lie anywhere.
        raise ValueError
    common = list(map(form.address_of, buffers)) + list(map(word, buffers))
    # Words keep no object alive.
    carefully, copy = form.kept = model.kept = model.encode_carefully, model.copy_fixed

    def state(slowly: "Any", answers: "Any", decides: int = 1) -> "Any":
        things = form.gather, slowly, form.narrowed, None, False, True
        words = list(layout) + list(map(word, things)) + [slowly is copy, decides]
        return array("i", words + common + list(map(word, answers)))

    indices = range(-2, len(model.labels))
    form.index_of = index_of = form.entry(state(carefully, indices))
    answers = model.answers
    if not model.outputs:
        form.classify = form.entry(state(carefully, [answers[k] for k in indices]))
    elif layout == NO_LAYOUT:  # Viper cannot make an object of an integer then.
        form.classify = lambda readings: answers[index_of(readings)]
    else:
        form.classify = form.entry(state(carefully, (answers[-2], None, answers.divisors), 2))
    form.encoder = form.entry(state(carefully, (None,) * 3, 0))
    form.score = form.entry(state(copy, indices))
