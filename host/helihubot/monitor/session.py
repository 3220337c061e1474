"""What happens to readings, whatever shows them.

One thread does nothing but read, so that neither a slow import nor a busy screen lets the port's
buffer overflow. A second classifies, logs and labels in batches. Ctrl-C lands in neither, so no
row is cut short.
"""

import gc
import sys
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable
from contextlib import ExitStack, closing

from helihubot.monitor.events import Break, Complaint, Event, Mark, Reading, Source, Stage
from helihubot.monitor.log import Labeller, Log
from helihubot.monitor.pace import Pace

Sink = Callable[[list[Event]], None]

# Waiting this long makes batches, which cost far less a reading.
_GATHER_SECONDS = 0.04
# A source that is still busy so long after the stop is waiting for a board that has gone.
_LAST_WORDS_SECONDS = 2.0
_LARGEST_BATCH = 2000
_MOST_WAITING = 100_000
# The reader must win the interpreter back several times for each read of a few kilobytes.
_SWITCH_SECONDS = 0.0005


class Session:
    """Reads from entering to leaving. Leaving stores all that was read, and raises any failure.

    `make_classifier` is called once reading has begun, since loading a model takes a moment.
    """

    def __init__(
        self,
        source: Source,
        labeller: Labeller | None = None,
        log: Log | None = None,
        make_classifier: Callable[[], Stage] | None = None,
    ) -> None:
        self.source = source
        self.labeller = labeller or Labeller()
        self.failure: Exception | None = None
        self.finished = False
        self.paces: defaultdict[str, Pace] = defaultdict(Pace)  # By model.
        self._said: set[Complaint] = set()
        self._files: list[Log | Labeller] = [log, self.labeller] if log else [self.labeller]
        self._make_classifier = make_classifier
        self._sink: Sink | None = None
        self._stop = threading.Event()
        self._ended = False
        self._modules = 0
        self._waiting: deque[Event] = deque()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._worker = threading.Thread(target=self._work, daemon=True)

    def __enter__(self) -> "Session":
        self._switch_seconds = sys.getswitchinterval()
        sys.setswitchinterval(_SWITCH_SECONDS)
        self._reader.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stop.set()
        if not self._worker.ident:
            self._worker.start()
        self._reader.join(_LAST_WORDS_SECONDS)
        self._ended = True
        self.wait()
        sys.setswitchinterval(self._switch_seconds)
        gc.unfreeze()
        if self.failure:
            raise self.failure

    @property
    def behind(self) -> bool:
        return len(self._waiting) > _LARGEST_BATCH

    def deliver_to(self, sink: Sink) -> None:
        """Hand every event since the start, and from now on, to `sink` in another thread."""
        self._sink = sink
        self._worker.start()

    def take(self, most: int) -> list[Event]:
        """What has been read by now, for a caller that has nothing delivered."""
        count = min(len(self._waiting), most)
        return self.source.digest([self._waiting.popleft() for _ in range(count)])

    def mark(self, label: str | None) -> None:
        self._waiting.append(Mark(label))
        self.source.mark(label)

    def wait(self) -> None:
        """Until the source ends or something fails."""
        while not self.finished:
            time.sleep(_GATHER_SECONDS)  # Unlike a join, Ctrl-C cuts this short on Windows too.

    def _fail(self, error: Exception) -> None:
        self.failure = self.failure or error
        self._stop.set()

    def _read(self) -> None:
        try:
            for batch in self.source.batches(self._stop):
                self._waiting.extend(batch)
                while len(self._waiting) > _MOST_WAITING and not self._stop.wait(_GATHER_SECONDS):
                    pass
        except Exception as error:
            self._fail(error)
        finally:
            self._ended = True

    def _work(self) -> None:
        try:
            with ExitStack() as stack:
                for file in self._files:
                    stack.enter_context(closing(file))
                classify = self._make_classifier() if self._make_classifier else None
                while not self._ended or self._waiting:
                    self._shorten_collections()
                    time.sleep(0 if self.behind else _GATHER_SECONDS)
                    if events := self.take(_LARGEST_BATCH):
                        self._pass_on(classify(events) if classify else events)
        except Exception as error:
            self._fail(error)
        finally:
            self.finished = True

    def _shorten_collections(self) -> None:
        """Searching all that imports leave behind for garbage would hold the reader up."""
        if self._modules != len(sys.modules):
            self._modules = len(sys.modules)
            gc.freeze()

    def _pass_on(self, batch: list[Event]) -> None:
        events = [notice for file in self._files for notice in file.write(batch)]
        for event in batch:
            if isinstance(event, Reading):
                events += self.paces[event.model].count(event)
            elif isinstance(event, Break):
                for model in list(self.paces) if event.model is None else [event.model]:
                    self.paces[model].restart()
            elif isinstance(event, Complaint):
                if event in self._said:
                    continue
                self._said.add(event)
            events.append(event)
        try:
            if self._sink:
                self._sink(events)
        except Exception as error:  # Such as a closed pipe. The files still get the rest.
            self._sink = None
            self._fail(error)
