"""The command that cuts the priors out of a model."""

import sys
from argparse import Namespace

import priorbox

from .outputs import check_output
from .tables import print_table


def trim(arguments: Namespace) -> None:
    check_output(arguments, arguments.output, (".onnx",))
    model = priorbox.trim(arguments.source, image_size=arguments.size, preset=arguments.preset)
    priors = priorbox.load(model, names=arguments.names)
    priorbox.save(priors, arguments.output, model=model)
    parts = [", ".join(part for part, _ in columns or ()) for columns in priors.exports["trimmed"].tensors]
    rows = [
        (output.doc_string, output.name, output.type.tensor_type.shape.dim[1].dim_value, parts[k // len(priors.layers)])
        for k, output in enumerate(model.graph.output)
    ]
    print_table(("cut after the node", "output", "channels", "holds"), rows)
    print(f"wrote {arguments.output}", file=sys.stderr)
