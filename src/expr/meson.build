sources += files(
  'arithmetic.c', 'comparison.c', 'create.c', 'elementwise.c', 'evaluate.c', 'function.c', 'lines.c', 'maths.c',
  'matmul.c', 'operand.c', 'order.c', 'parse_call.c', 'parse_operators.c', 'parse_primary.c', 'parser.c', 'reduce.c',
  'shaping.c', 'subscript.c')
