"""Label texts with a model that Winnow exported. It needs only: pip install onnxruntime tokenizers

    python predict.py texts.txt

reads one text a line and prints one JSON object a line. In Python: Model().predict(["A text."])
"""

import argparse
import json
import math
import os
import re
import sys
from bisect import bisect, bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import accumulate, compress, groupby, pairwise
from pathlib import Path
from typing import Any

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or onnxruntime reports its use to its makers

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer

FORMAT, PARTS = 2, "onnx-model"
_KEPT_WINDOWS = 32
Array = NDArray[Any]
Json = dict[str, Any]
Bounds = list[tuple[int, int]]  # the start and the end of each token
Tagged = tuple[int, int, int]  # a span's first token, the one after its last, and its first tag


class Model:
    """`folder` is the exported one, by default this file's. With 0 `threads`, it uses every core."""

    def __init__(self, folder: str | Path = Path(__file__).parent, threads: int = 0) -> None:
        parts = Path(folder) / PARTS
        self._labellers, encoders = list[_Labeller](), dict[str, _Encoder]()
        for number in range(max(1, len([*parts.glob("model*.json")]))):  # one for each control
            suffix = f"-{number + 1}" * bool(number)
            about = json.loads((parts / f"model{suffix}.json").read_bytes())
            if about["format"] != FORMAT:
                raise ValueError(f"{parts} was written by another Winnow. Use the predict.py that came with it.")
            with np.load(parts / f"weights{suffix}.npz") as stored:
                weights = dict(stored)
            for own in (own for own in about["encoders"] if own["graph"] not in encoders):
                encoders[own["graph"]] = _Encoder(parts, own, threads)
            make = {"spans": _Tagger, "classes": _Classifier}[about["kind"]]
            self._labellers.append(make(about, weights, [encoders[own["graph"]] for own in about["encoders"]]))

    def predict(self, texts: Iterable[str]) -> list[Json]:
        """For each text: itself, its `spans` or `classes`, a `confidence`, and the `result` in Label Studio's form.

        With several controls, `result` holds them all, and the rest describes the first.
        """
        if isinstance(texts, str):
            raise TypeError('Give predict a list of strings, such as ["One text."].')
        return [self._label(text) for text in texts]

    def _label(self, text: str) -> Json:
        found = [labeller.label(text) for labeller in self._labellers]
        served = {labeller.about["control"]["from_name"] for labeller in self._labellers}
        owners = {name for own in self._labellers for name in (own.about["per_region"] or {}).get("controls", ())}
        shown = [own["result"] for own in found]
        for place, own in enumerate(shown):
            for number, region in enumerate(region for region in own if region["from_name"] in owners):
                region["id"] = f"span-{place}-{number}"
        for _ in found:  # the longest that a chain of conditions can be
            result = [region for own in shown for region in own]
            shown = [
                labeller.shown(own, result, served, found) for labeller, own in zip(self._labellers, found, strict=True)
            ]
        hidden: Json = {key: [] for key in ("spans", "classes") if key in found[0] and not shown[0]}
        return {"text": text} | found[0] | hidden | {"result": [region for own in shown for region in own]}


def _holds(condition: Json, result: list[Json]) -> bool:
    regions = [region for region in result if region["from_name"] in condition["controls"]]
    values = [region["value"][region["type"]] for region in regions]
    chosen = [one[-1] if isinstance(one, list) else one for own in values if isinstance(own, list) for one in own]
    return any(condition["values"] is None or one in condition["values"] for one in chosen) != condition["negated"]


def _shared(one: Json, other: Json) -> float:
    """Of the stretch that two spans cover together. Not above 0 if they do not overlap."""
    starts, ends = sorted((one["start"], other["start"])), sorted((one["end"], other["end"]))
    return (ends[0] - starts[1]) / (ends[1] - starts[0])


class _Subwords:
    """A tokenizer. From version 1 on, `tokenizers` compiles one first, and does not say where its subwords lie."""

    def __init__(self, path: Path, about: Json) -> None:
        loaded: Any = Tokenizer.from_str(path.read_text("utf-8"))
        self._tokenizer, self._about = loaded.compile() if hasattr(loaded, "compile") else loaded, about

    def _encode(self, text: str) -> Any:
        return self._tokenizer.encode(re.sub("[\ud800-\udfff]", "\ufffd", text), add_special_tokens=False)

    def ids(self, text: str) -> list[int]:
        return self._encode(text).ids

    def located(self, text: str) -> tuple[list[int], Bounds]:
        found = self._encode(text)
        return found.ids, found.offsets if hasattr(found, "offsets") else [*self.measured(text)]

    def measured(self, text: str) -> Iterator[tuple[int, int]]:
        """Where the subwords lie, from their lengths and each character's once it is normalised, word by word."""
        widths = {character: sum(map(self._width, self.ids(character))) for character in set(text)}
        lone_mark = None if self.ids(" ") else "▁"  # where spaces are dropped, it counts as part of the next word
        for match in re.finditer(r"(?s).+?(?:(?<=\S)(?= )|\Z)", text):
            word, done = match[0], 0
            edges = [*accumulate(map(widths.__getitem__, word))]
            for subword in self.ids(word):
                start = bisect(edges, done)
                if subword == self._about["unknown"] and (end := self._unknown_end(word, start)):
                    done = edges[end - 1]
                else:
                    done += self._width(subword)
                    end = max(bisect_left(edges, done) + 1, start + (self._tokenizer.id_to_token(subword) == lone_mark))
                yield match.start() + min(start, len(word)), match.start() + min(max(start, end), len(word))

    def _width(self, subword: int) -> int:
        spelled = self._tokenizer.id_to_token(subword).removeprefix(self._about["continuing"])
        return 1 if subword == self._about["unknown"] else len(re.sub("[▁Ġ]", "", spelled))  # these stand for spaces

    def _unknown_end(self, word: str, start: int) -> int:
        """That of the longest stretch which is one unknown subword."""
        found = 0
        for end in range(start + 1, len(word) + 1):
            if [*filter(self._width, self.ids(word[start:end]))] == [self._about["unknown"]]:
                found = end
            elif found:
                break
        return found


class _Encoder:
    def __init__(self, parts: Path, about: Json, threads: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        self.about, self.subwords = about, _Subwords(parts / about["tokenizer"], about)
        self._session = onnxruntime.InferenceSession(parts / about["graph"], options, ["CPUExecutionProvider"])
        self._states = lru_cache(_KEPT_WINDOWS)(self._run)  # for the next control

    def run(self, ids: list[int]) -> Array:
        """A state for the start mark, for each subword, and for the end mark."""
        return self._states(tuple(ids))

    def _run(self, ids: tuple[int, ...]) -> Array:
        return self._session.run(None, {"ids": np.array([self.about["start"], *ids, self.about["end"]], np.int64)})[0]

    def windows(self, ids: list[int]) -> Iterator[tuple[Array, slice]]:
        """Of each window: its states, and the subwords among them that it answers for."""
        size, context = self.about["window"], self.about["context"]
        count = 1 if len(ids) <= size else math.ceil(len(ids) / (size - 2 * context))
        for start, end in pairwise(np.linspace(0, len(ids), count + 1).round().astype(int).tolist()):
            first = max(0, start - context)
            yield self.run(ids[first : end + context]), slice(1 + start - first, 1 + end - first)


class _Labeller:
    def __init__(self, about: Json, weights: dict[str, Array], encoders: list[_Encoder]) -> None:
        self.about, self.weights, self.encoders = about, weights, encoders
        self.patterns = {name: re.compile(pattern) for name, pattern in about["patterns"].items()}

    def label(self, text: str) -> Json:
        raise NotImplementedError

    def shown(self, own: Json, result: list[Json], served: set[str], found: list[Json]) -> list[Json]:
        """What the editor would show of its `own` answer, beside that `result`. All answers are in `found`."""
        conditions = [one for one in self.about["conditions"] if served.intersection(one["controls"])]
        if not self.about["per_region"]:
            return own["result"] if all(_holds(condition, result) for condition in conditions) else []
        pairs = [pair for one in found for pair in zip(one.get("spans", ()), one["result"], strict=False)]
        asked, regions = [], []
        for span, region in pairs:
            context = [one for one in result if one.get("id") in (None, region.get("id"))]
            context = [one for one in context if "id" in one or "start" not in one["value"]]
            is_asked = region in result and _holds(self.about["per_region"], [region])
            if is_asked and all(_holds(condition, context) for condition in conditions):
                asked.append((span, region))
        taken = {(span["start"], span["end"]) for span, _ in asked}
        for span, region in asked:
            free = [o for o in own["spans"] if _shared(span, o) == 1 or (o["start"], o["end"]) not in taken]
            if (best := max((_shared(span, other) for other in free), default=0)) > 0:
                nearest = sorted((o for o in free if _shared(span, o) == best), key=lambda o: -o["confidence"])
                names = [*dict.fromkeys(other["label"] for other in nearest)][: None if self.about["multiple"] else 1]
                place = {key: value for key, value in region["value"].items() if key != region["type"]}
                regions.append(self.region(names, **place) | {"id": region["id"]})
        return regions

    def region(self, names: list[str], **place: Any) -> Json:
        control, values = self.about["control"], [self.about["values"][name] for name in names]
        written = values[0] if len(values) == 1 else [part for value in values for part in value]
        return control | {"value": place | {control["type"]: written}}

    def tokens(self, text: str) -> Bounds:
        """Words, and any other character with all that is drawn as one with it, such as the parts of an emoji."""
        ends = [match.end() for match in self.patterns["character"].finditer(text)]
        bounds, end = [], 0
        while match := self.patterns["token"].search(text, end):
            end = match.end() if match[0] else ends[bisect(ends, match.start())]
            bounds.append((match.start(), end))
        return bounds

    def clipped(self, text: str, bounds: Bounds) -> tuple[str, Array]:
        """The text as encoders read it, after a space and with overlong tokens cut, and where they then lie."""
        kept, places, done = " ", [], 0
        for start, end in bounds:
            token = text[start:end][: self.about["longest_token"]]
            kept += text[done:start] + token
            done = end
            places.append((len(kept) - len(token), len(kept)))
        return kept + text[done:], np.array(places)


class _Classifier(_Labeller):
    """A linear layer on tf-idf terms and, if there is an encoder, the text's embedding."""

    def label(self, text: str) -> Json:
        if not text.strip():
            return {"classes": [], "confidence": 0.0, "result": []}
        weights, numbers = self.weights, self.about["terms"]
        counts = Counter(numbers[term] for term in self._terms(text) if term in numbers)
        values = (1 + np.log([*counts.values()])) * weights["idf"][[*counts]]
        scores = values / (np.linalg.norm(values) or 1) @ weights["terms"][[*counts]] + weights["bias"]
        for encoder in self.encoders:
            ids = encoder.subwords.ids(self.clipped(text, self.tokens(text))[0])
            total = sum(states.sum(axis=0) for states, _ in encoder.windows(ids))
            scores += (total / np.linalg.norm(total)).astype(np.float16) @ weights["embedding"]
        classes, each = self.about["classes"], self.about["several"]
        chances = np.exp(scores - (np.logaddexp(0, scores) if each else np.logaddexp.reduce(scores)))
        chosen = chances > weights["thresholds"]
        if not each:  # the likeliest in any case. A score beyond the classes' is for none of them.
            chosen &= chances.argmax() < len(classes)
            chosen[chances.argmax()] = True
        confidence = np.where(chosen, chances, 1 - chances if each else 1).prod()
        names = sorted(compress(classes, chosen))
        return {"classes": names, "confidence": float(confidence), "result": [self.region(names)] if names else []}

    def _terms(self, text: str) -> Iterator[str]:
        for clause in self.patterns["punctuation"].split(text):
            words = self.patterns["word"].findall(clause.lower())
            yield from words
            for pair in pairwise(words):
                yield ("" if all(map(self.patterns["unspaced"].match, pair)) else " ").join(pair)


class _Tagger(_Labeller):
    """A CRF over tags. The first tag is for no span, and each of the others starts one or continues it.

    Where spans overlap, a text has a row of tags for each layer as seen from the outside, and then from the inside.
    """

    def label(self, text: str) -> Json:
        if not text.strip():
            return {"spans": [], "confidence": 0.0, "result": []}
        bounds, weights = self.tokens(text), self.weights
        states = self._tuned_states(text, bounds) if self.about["fine_tuned"] else self._head_states(text, bounds)
        emissions = (states @ weights["output"] + weights["output_bias"]).reshape(
            len(bounds), -1, len(weights["start"])
        )
        rows = [_Row(own, weights) for own in emissions.swapaxes(0, 1)]
        found = self._of_layers(rows) if self.about["nesting"] else rows[0].spans()
        spans, result = [], []
        for (first, stop, tag), score in sorted(found.items()):
            start, end, name = bounds[first][0], bounds[stop - 1][1], self.about["tags"][tag]
            place = {"start": start, "end": end, "text": text[start:end]}
            spans.append(place | {"label": name, "confidence": score})
            result.append(self.region([name], **place | self._in_turns(text, start, end)) | {"score": round(score, 4)})
        inside = [np.maximum(1 - row.chances[:, 0], 1e-9) for row in rows]
        confidence = np.average([row.sureness for row in rows], weights=inside)
        return {"spans": spans, "confidence": float(confidence), "result": result}

    def _of_layers(self, rows: list["_Row"]) -> dict[Tagged, float]:
        """The likeliest of all rows' spans, as far as they overlap in ways that the labels did."""
        chances, kept, places_at = {}, {}, defaultdict[int, list[tuple[int, int]]](list)
        for first, stop, tag in sorted({span for row in rows for span in row.spans()}):
            of_rows = [row.chance(first, stop, tag) for row in rows]
            chances[first, stop, tag] = float(np.reshape(of_rows, (2, -1)).sum(axis=1).clip(max=1).mean())
        for (first, stop, tag), chance in sorted(chances.items(), key=lambda item: -item[1]):
            gaps = {(first - start, stop - end) for token in range(first, stop) for start, end in places_at[token]}
            ways = {
                "same" if left == right == 0 else "inside" if left * right <= 0 else "across" for left, right in gaps
            }
            if chance >= self.about["least_chance"] and ways.issubset(self.about["nesting"]["overlaps"]):
                kept[first, stop, tag] = chance
                for token in range(first, stop):
                    places_at[token].append((first, stop))
        return kept

    def _in_turns(self, text: str, start: int, end: int) -> Json:
        """In a dialogue each line is a turn, whose offsets count UTF-16 units."""
        place: Json = {}
        for edge, before in (("start", text[:start]), ("end", text[:end])) if self.about["is_dialogue"] else ():
            units = len(before.rpartition("\n")[2].encode("utf-16-le", "surrogatepass")) // 2
            place |= {edge: str(before.count("\n")), f"{edge}Offset": units}
        return place

    def _head_states(self, text: str, bounds: Bounds) -> Array:
        """Each encoder's mean over a token's subwords and the token's shape, through a small convolution."""
        (kept, places), features, weights = self.clipped(text, bounds), [], self.weights
        for encoder in self.encoders:
            ids, offsets = encoder.subwords.located(kept)
            states = np.concatenate([own[answered] for own, answered in encoder.windows(ids)])
            starts, ends = np.reshape(offsets, (-1, 2)).T
            ranges = zip(ends.searchsorted(places[:, 0], "right"), starts.searchsorted(places[:, 1]), strict=True)
            features.append(np.array([states[a:b].sum(axis=0) / max(b - a, 1) for a, b in ranges], np.float16))
        rows = np.hstack([*features, _shapes(text, bounds)])
        own = _gelu((rows - weights["mean"]) * weights["scale"] @ weights["projection"] + weights["projection_bias"])
        padded = np.pad(own, ((1, 1), (0, 0)))
        around = np.hstack([padded[:-2], own, padded[2:]])
        return own + _gelu(around @ weights["convolution"] + weights["convolution_bias"])

    def _tuned_states(self, text: str, bounds: Bounds) -> Array:
        """The state of each token's first subword."""
        encoder, rows, total, states = self.encoders[0], [], 0, []
        for start, end in bounds:
            token = " " * (start == 0 or text[start - 1].isspace()) + text[start:end][: self.about["longest_token"]]
            ids = encoder.subwords.ids(token)[: encoder.about["subwords"]] or [encoder.about["unknown"]]
            total += len(ids)
            rows.append((total // encoder.about["window"], ids))
        for _, group in groupby(rows, lambda row: row[0]):
            window = [ids for _, ids in group]
            firsts = np.cumsum([1, *map(len, window[:-1])])
            states.append(encoder.run([subword for ids in window for subword in ids])[firsts])
        return np.concatenate(states)


def _shapes(text: str, bounds: Bounds) -> Array:
    has_lower_case, rows = text != text.upper(), []
    for position, (start, end) in enumerate(bounds):
        token = text[start:end]
        case = token[0].isupper(), token.isupper(), token.islower()
        characters = any(map(str.isdigit, token)), not token[0].isalnum(), "-" in token
        touches = start > 0 and not text[start - 1].isspace(), end < len(text) and not text[end].isspace()
        rows.append([*case, *characters, position == 0, has_lower_case, *touches])
    return np.array(rows, np.float32)


def _gelu(values: Array) -> Array:
    return values * (1 + np.vectorize(math.erf, [np.float32])(values / math.sqrt(2))) / 2


class _Row:
    """The best tags (Viterbi), and each tag's probability at each token (forward-backward)."""

    def __init__(self, emissions: Array, weights: dict[str, Array]) -> None:
        self._emissions, self._moves, self._continues = emissions, weights["moves"], weights["continues"]
        (best, forward, backward), moves = np.zeros((3, *emissions.shape)), self._moves
        best[0] = forward[0] = weights["start"] + emissions[0]
        for step in range(1, len(emissions)):
            best[step] = (best[step - 1, :, None] + moves).max(axis=0) + emissions[step]
            forward[step] = np.logaddexp.reduce(forward[step - 1, :, None] + moves, axis=0) + emissions[step]
        self._tags = tags = np.full(len(emissions), best[-1].argmax())
        for step in range(len(emissions) - 1, 0, -1):
            tags[step - 1] = (best[step - 1] + moves[:, tags[step]]).argmax()
            backward[step - 1] = np.logaddexp.reduce(moves + emissions[step] + backward[step], axis=1)
        self._forward, self._backward = forward - np.logaddexp.reduce(forward[-1]), backward
        self.chances = np.exp(self._forward + backward)
        self.sureness = self.chances[np.arange(len(tags)), tags].clip(max=1)

    def spans(self) -> dict[Tagged, float]:
        """Each as confident as its least confident token."""
        edges = pairwise([*np.flatnonzero(~self._continues[self._tags]).tolist(), len(self._tags)])
        return {(a, b, int(self._tags[a])): float(self.sureness[a:b].min()) for a, b in edges if self._tags[a]}

    def chance(self, first: int, stop: int, tag: int) -> float:
        """That these tokens are a span, which does not go on."""
        inner = np.flatnonzero(self._continues & np.isfinite(self._moves[tag])).tolist()  # its label's, if it has one
        tags = [tag, *inner * (stop - first - 1)]
        goes_on = self._probability(first, tags + inner) if inner and stop < len(self._tags) else 0
        return max(0.0, self._probability(first, tags) - goes_on)

    def _probability(self, first: int, tags: list[int]) -> float:
        steps = sum(self._moves[a, b] + self._emissions[at, b] for at, (a, b) in enumerate(pairwise(tags), first + 1))
        return math.exp(self._forward[first, tags[0]] + steps + self._backward[first + len(tags) - 1, tags[-1]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", nargs="?", default="-", help="in UTF-8; without it, standard input")
    parser.add_argument("--threads", type=int, default=0, help="without it, one for each core")
    given = parser.parse_args()
    try:
        model = Model(threads=given.threads)
    except (OSError, ValueError) as error:
        sys.exit(f"Cannot load the model: {error}\nCopy all of {PARTS}/ with the predict.py that came with it.")
    try:
        with open(sys.stdin.fileno() if given.file == "-" else given.file, encoding="utf-8-sig") as lines:
            for line in lines:
                print(json.dumps(model.predict([line.removesuffix("\n")])[0]), flush=True)
    except UnicodeDecodeError:
        sys.exit("The texts are not in UTF-8. Save them so.")
    except OSError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
