// The code that runs on the device, as a string for launch.h to include.
R"CL(
typedef struct { long count, ndim, sizes[8]; } Grid;
typedef struct { long offset, strides[8]; } View;

// How far the element with this number in the grid lies from the view's first.
long distance_to(long item, const Grid* grid, const View* view) {
  long sum = 0;
  for (long dim = grid->ndim - 1; dim >= 0; --dim) {
    sum += item % grid->sizes[dim] * view->strides[dim];
    item /= grid->sizes[dim];
  }
  return sum;
}

#define TENSOR(type, name) global type* name, View name##_view
#define FLOATS(name) TENSOR(float, name)
#define FIRST(name) (name + name##_view.offset)
#define HERE(name) (FIRST(name) + distance_to(item, &grid, &name##_view))
#define BEGIN const long item = get_global_id(0); if (item >= grid.count) return

// Copies

#define COPY(name, To, From, expression)                            \
  kernel void name(Grid grid, TENSOR(To, to), TENSOR(From, from)) { \
    BEGIN;                                                          \
    const From a = *HERE(from);                                     \
    *HERE(to) = expression;                                         \
  }

COPY(copy_1, uchar, uchar, a)
COPY(copy_2, ushort, ushort, a)
COPY(copy_4, uint, uint, a)
COPY(copy_8, ulong, ulong, a)
COPY(copy_bool, uchar, uchar, a != 0)
COPY(bool_to_float, float, uchar, a != 0)
COPY(uchar_to_float, float, uchar, a)
COPY(long_to_float, float, long, a)

// Pointwise operators, of up to three tensors a, b and c and a number s

#define POINTWISE(name, expression)                                                      \
  kernel void name(Grid grid, float s, FLOATS(out), FLOATS(x), FLOATS(y), FLOATS(z)) {    \
    BEGIN;                                                                               \
    const float a = x ? *HERE(x) : 0, b = y ? *HERE(y) : 0, c = z ? *HERE(z) : 0;        \
    *HERE(out) = expression;                                                             \
  }

POINTWISE(fill, s)
POINTWISE(add, a + s * b)
POINTWISE(multiply, a * b)
POINTWISE(divide, a / b)
POINTWISE(square_root, sqrt(a))
POINTWISE(addcmul, a + s * b * c)
POINTWISE(addcdiv, a + s * b / c)
POINTWISE(interpolate, fabs(s) < 0.5f ? a + s * (b - a) : b - (b - a) * (1 - s))
POINTWISE(relu, a < 0 ? 0 : a)
POINTWISE(threshold_backward, b <= s ? 0 : a)
POINTWISE(mse_backward, s * (b - c) * a)

// Sums

// Kahan's sum, since one work item adds a whole row: .y is what rounding added to the total .x.
float2 plus(float2 sum, float term) {
  const float corrected = term - sum.y, next = sum.x + corrected;
  return (float2)(next, isfinite(next) ? (next - sum.x) - corrected : 0);
}

#define REDUCTION(name, term)                                                                 \
  kernel void name(Grid grid, Grid inner, float divisor, FLOATS(out), FLOATS(x), FLOATS(y)) {  \
    BEGIN;                                                                                    \
    global const float *xs = x ? HERE(x) : x, *ys = y ? HERE(y) : y;                          \
    float2 sum = 0;                                                                           \
    for (long k = 0; k < inner.count; ++k) {                                                  \
      const float a = xs[distance_to(k, &inner, &x_view)];                                    \
      const float b = y ? ys[distance_to(k, &inner, &y_view)] : 0;                            \
      sum = plus(sum, term);                                                                  \
    }                                                                                         \
    *HERE(out) = sum.x / divisor;                                                        \
  }

REDUCTION(sum, a)
REDUCTION(squared_error, (a - b) * (a - b))

kernel void matmul(Grid grid, long depth, long a_step, long b_step, float alpha, float beta,
                   FLOATS(out), FLOATS(a), FLOATS(b), FLOATS(bias)) {
  BEGIN;
  global const float *row = HERE(a), *column = HERE(b);
  float2 sum = 0;
  for (long k = 0; k < depth; ++k) sum = plus(sum, row[k * a_step] * column[k * b_step]);
  *HERE(out) = alpha * sum.x + (bias ? beta * *HERE(bias) : 0);
}

// Classification. The tensors are contiguous, and a row has `size` elements, `step` apart.

#define ROW(name) (FIRST(name) + item / step * size * step + item % step)

kernel void log_softmax(Grid grid, long size, long step, FLOATS(out), FLOATS(x)) {
  BEGIN;
  global float *to = ROW(out), *from = ROW(x);
  float most = -INFINITY;
  float2 sum = 0;
  for (long k = 0; k < size; ++k) most = fmax(most, from[k * step]);
  for (long k = 0; k < size; ++k) sum = plus(sum, exp(from[k * step] - most));
  const float logarithm = log(sum.x);
  for (long k = 0; k < size; ++k) to[k * step] = from[k * step] - most - logarithm;
}

kernel void log_softmax_backward(Grid grid, long size, long step, FLOATS(out), FLOATS(grad),
                                 FLOATS(result)) {
  BEGIN;
  global float *to = ROW(out), *grads = ROW(grad), *results = ROW(result);
  float2 sum = 0;
  for (long k = 0; k < size; ++k) sum = plus(sum, grads[k * step]);
  for (long k = 0; k < size * step; k += step) to[k] = grads[k] - exp(results[k]) * sum.x;
}

// Each work item gives one element of the loss, from `rows` rows.
kernel void nll_loss(Grid grid, long rows, long classes, long ignored, int is_mean, int is_reduced,
                     global int* fault, FLOATS(out), FLOATS(total_weight), FLOATS(x),
                     TENSOR(long, target), FLOATS(weight)) {
  BEGIN;
  float2 loss = 0, weights = 0;
  for (long row = item * rows; row < (item + 1) * rows; ++row) {
    const long label = FIRST(target)[row];
    if (label == ignored) continue;
    if (label < 0 || label >= classes) {
      *fault = 1;
      loss = NAN;
      continue;
    }
    const float scale = weight ? FIRST(weight)[label] : 1;
    loss = plus(loss, -scale * FIRST(x)[row * classes + label]);
    weights = plus(weights, scale);
  }
  FIRST(out)[item] = is_mean ? loss.x / weights.x : loss.x;
  if (item == 0) *FIRST(total_weight) = is_reduced ? weights.x : 0;
}

kernel void nll_loss_backward(Grid grid, long classes, long ignored, int is_mean, int is_reduced,
                              global int* fault, FLOATS(out), FLOATS(grad), FLOATS(total_weight),
                              TENSOR(long, target), FLOATS(weight)) {
  BEGIN;
  const long row = item / classes, label = FIRST(target)[row];
  float slope = 0;
  if (label != ignored && (label < 0 || label >= classes)) *fault = 1;
  if (label != ignored && label == item % classes) {
    slope = -FIRST(grad)[is_reduced ? 0 : row] / (is_mean ? *FIRST(total_weight) : 1);
    if (weight) slope *= FIRST(weight)[label];
  }
  FIRST(out)[item] = slope;
}
)CL"
