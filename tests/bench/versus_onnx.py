"""model_rt's network against ONNX Runtime on one of the same shape, with random weights. Both take
one token a step, keep their keys and values, and run only the chosen expert."""
import subprocess
import tempfile

import numpy
from onnx import TensorProto, helper, numpy_helper

from rig import BUILD, SECONDS, table


class Graph:
    def __init__(self, quantized):
        self.quantized, self.nodes, self.constants = quantized, [], []
        self.random = numpy.random.default_rng(1)

    def name(self, value):
        if isinstance(value, str):
            return value
        self.constants.append(numpy_helper.from_array(numpy.array(value),
                                                      f"c{len(self.constants)}"))
        return self.constants[-1].name

    def op(self, kind, *inputs, results=1, **attributes):
        names = [f"n{len(self.nodes)}_{i}" for i in range(results)]
        self.nodes.append(helper.make_node(kind, map(self.name, inputs), names, **attributes))
        return names if results > 1 else names[0]

    def floats(self, *shape):
        return self.random.normal(0, 0.1, shape).astype("f")

    def linear(self, x, columns, rows, experts=(), choice=None):
        weights, biases = self.floats(*experts, columns, rows), self.floats(*experts, rows)
        if self.quantized:
            weights = (weights * 200).astype("b")
        if experts:
            weights, biases = (self.op("Gather", each, choice) for each in (weights, biases))
        if self.quantized:
            return self.op("DynamicQuantizeMatMul", x, weights, numpy.full(rows, 0.005, "f"), "",
                           biases, domain="com.microsoft")
        return self.op("Gemm", x, weights, biases)

    def normalise(self, x, width):
        return self.op("SimplifiedLayerNormalization", x, numpy.ones(width, "f"), epsilon=1e-5)


def network(quantized, channels, layers, width, heads, experts, hidden, window):
    g, size = Graph(quantized), width // heads
    x, inputs, outputs = g.linear("sample", channels, width), [("sample", [1, channels])], []
    for layer in range(layers):
        qkv = g.op("Reshape", g.linear(g.normalise(x, width), width, 3 * width),
                   [3 * heads, 1, size])
        query, *fresh = g.op("Split", qkv, results=3)
        for kind, token in zip("kv", fresh):
            inputs.append((f"{kind}{layer}", [heads, window, size]))
            kept = g.op("Slice", inputs[-1][0], [1], [window], [1])
            outputs.append(g.op("Concat", kept, token, axis=1))
        scores = g.op("FusedMatMul", query, outputs[-2], transB=1, alpha=size**-0.5,
                      domain="com.microsoft")
        shares = g.op("Softmax", g.op("Add", scores, g.floats(heads, 1, window)), axis=-1)
        mixed = g.op("Reshape", g.op("MatMul", shares, outputs[-1]), [1, width])
        x = g.op("Add", x, g.linear(mixed, width, width))
        normal = g.normalise(x, width)
        votes = g.op("Softmax", g.linear(normal, width, experts), axis=-1)
        gate, best = g.op("TopK", votes, [1], results=2)
        choice = g.op("Squeeze", best)
        up = g.op("Relu", g.linear(normal, width, hidden, [experts], choice))
        x = g.op("Add", x, g.op("Mul", gate, g.linear(up, hidden, width, [experts], choice)))
    prediction = g.op("Add", g.linear(g.normalise(x, width), width, channels),
                      g.op("Mul", "sample", g.floats(channels)))

    def described(names):
        return [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)
                for name, (_, shape) in zip(names, inputs)]
    graph = helper.make_graph(g.nodes, "picket", described(name for name, _ in inputs),
                              described([prediction, *outputs]), g.constants)
    return helper.make_model(graph, opset_imports=[
        helper.make_opsetid("", 14), helper.make_opsetid("com.microsoft", 1)]).SerializeToString()


def start(program, phase_ms, *args):
    """Returns once its hot loop has ended."""
    process = subprocess.Popen([BUILD / program, str(min(SECONDS, 60)), str(phase_ms), *args],
                               stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    return process, process.stdout.readline().split(), float(process.stdout.readline())


runs = {"**model_rt**, int8": start("musl/bench-network", 100)}
shape = list(map(int, runs["**model_rt**, int8"][1]))
for quantized, kind in enumerate(["float32", "int8"]):
    with tempfile.NamedTemporaryFile() as file:
        file.write(network(quantized, *shape))
        file.flush()
        started = start("host/bench-onnx", 400 + 300 * quantized, file.name)
    runs[f"ONNX Runtime {started[1][0]}, {kind}"] = started
for process, _, _ in runs.values():
    process.stdin.close()
times = {name: (hot, float(process.stdout.read())) for name, (process, _, hot) in runs.items()}
ours = times["**model_rt**, int8"]
table([f"One token of {shape[0]} channels", "Hot", "Against model_rt", "Once a second",
       "Against model_rt"],
      *([name, *(cell for took, own in zip(pair, ours)
                 for cell in (f"{took:.1f} µs", f"{took / own:.1f}"))]
        for name, pair in times.items()))
