# The lines that programs are made of. fields.py explains the fields, and {one:a|b} is a choice.
# A call of a function of `torch` is also tried in place and with out=.

views:
  weight: 16
  recipes:
    - "{x}[{basic}]"
    - "{x:1+}[{basic}]"
    - "{x:2+}[{basic}]"
    - "{x:2+}.transpose({dim}, {other_dim})"
    - "{x}.permute({permutation})"
    - "{x:small}.expand({expanded})"
    - "{x}.{one:view|reshape}({reshaped})"
    - "{x}.as_strided({strided})"
    - "{x:1+,small}.unfold({dim}, {between:0,n}, {between:1,3})"
    - "{x:2+}.diagonal({between:-2,2}, {dim}, {other_dim})"
    - "{x}.{one:unsqueeze|squeeze|flatten}({dim})"
    - "{x:1+}.narrow({dim}, {between:0,1}, {between:0,n-1})"
    - "{x:1+}.{one:split|chunk|tensor_split}({between:1,3}, {dim})"
    - "{x:1+,small}.unbind({dim})"
    # Bytes other than 0 and 1 are not booleans that the CPU computes with consistently.
    - "{x:number}.view({dtype:number})"
    - "{x:complex}.{one:conj()|real|imag|conj().imag|mH}"
    - "torch.view_as_real({x:complex})"
    - "torch._neg_view({x:inexact})"
    - "{x}.detach()"
    - "{x:2+}.{one:mT|movedim({dim}, {other_dim})}"
    - "torch.view_as_complex({x:1+,float}.unfold(-1, 2, 2))"

copies:
  weight: 9
  recipes:
    - "{x}.to({dtype})"
    - "{x}.to({dtype}, copy=True)"
    - "{x}.{one:clone|contiguous|resolve_conj|resolve_neg}()"
    - "{x:4}.{one:clone|contiguous}(memory_format=torch.channels_last)"
    - "{x:1+}.to(torch.uint8).view(torch.bool).to({dtype:number})"
    - "{x:real}.to(torch.{one:float8_e4m3fn|float8_e5m2}).to({dtype:inexact})"
    - "{x:exact}.to(torch.uint{one:16|32|64}).to({dtype})"
    - "{x:small}.repeat({sizes:k}+[{between:1,2}] * {x}.dim())"
    - "torch.cat([{x:1+}, {mixed:@}, {one:{x}|{like:@}}], {dim})"
    - "torch.stack([{x}, {mixed:*}], {dim})"
    - "torch.flip({x}, {dims})"
    - "torch.roll({x:1+}, {between:-4,4}, {dim})"
    - "torch.{one:tril|triu}({x:2+}, {between:-3,3})"
    - "torch.diag_embed({x:1+,small}, {between:-1,1})"
    - "torch.full_like({x}, {number})"
    - "torch.{one:zeros|ones}_like({x}, dtype={dtype})"
    - "F.pad({x:2+}, [{between:-1,2}, {between:-1,2}], value={one:0|1.5})"
    - "F.pad({x:3}, [{between:0,2}, {between:0,2}], '{one:reflect|replicate|circular}')"
    - "torch.repeat_interleave({x:1+,small}, {one:2|{index:n,3}}, {dim})"
    - "torch.slice_scatter({x:1+}, {like:@}, {dim}, 0, {size:k})"
    - "torch.select_scatter({x:2}, {like:b}, 0, {between:-a,a-1})"
    - "torch.{one:diag|rot90|trace}({x:2,small})"
    - "torch.narrow_copy({x:1+}, {dim}, {between:0,1}, {between:0,n-1})"
    - "torch.{one:complex|polar}({x:float}, {z})"
    - "F.pad({x:4}, [{between:-1,2}, {between:0,2}, {between:0,2}, {between:-1,1}], '{one:reflect|replicate}')"
    - "F.one_hot({x:exact,small}.abs().clamp(0, 3).long(), {one:-1|4})"
    - "torch.arange({one:0|-3|0.5|2}, {one:0|5|7.3|-4}, {one:1|2|0.3|-1}, dtype={dtype:real,number}, device=device)"
    - "torch.linspace({one:0|-3|0.5}, {one:0|5|7.3}, {one:0|1|2|7}, dtype={dtype:inexact}, device=device)"
    - "torch.eye({one:0|1|3}, {one:0|2|4}, dtype={dtype}, device=device)"

to the host:
  weight: 2
  gives: host
  recipes:
    - "{x}.detach().to('cpu', copy=True)"
    - "{x}.detach().to('cpu', {dtype}, copy=True)"
    - "{x:0}.item()"
    - "torch.equal({x}, {like:*})"

writes:
  weight: 16
  gives: nothing
  recipes:
    - "{x}{assignment}"
    - "{x:1+}{assignment}"
    - "{x:2+}{assignment}"
    - "{x:3+}{assignment}"
    - "{x}.copy_({one:{z}|{mixed:*}|{host:*}|{host}})"
    - "{x}.copy_({one:{z}|{mixed:*}})"
    - "{x} {one:+|-|*|/}= {other}"
    - "{x}.fill_({one:{number}|{mixed}|{host}})"
    - "{x}.zero_()"
    - "{host:*}.copy_({x}.detach())"
    - "{x:2}.fill_diagonal_({number})"
    - "{x:1+}.index_put_({indices_and_values}, accumulate={one:True|True|False})"
    - "{x}.put_({index:k,*,negative}, {like:k}, accumulate={flag})"
    - "{x:2+}.transpose_({dim}, {other_dim})"
    - "{x}.resize_({reshaped})"
    - "torch._foreach_{one:add|mul|sub|div}_([{x}, {like:*}], {one:{number}|[{z}, {mixed:*}]})"

subscripts:
  weight: 12
  recipes:
    - "{x:1+}[{advanced}]"
    - "{x:2+}[{advanced}]"
    - "{x:3+}[{advanced}]"
    - "torch.index_put({x:1+}, {indices_and_values}, accumulate=True)"
    - "torch.index_select({x}, {dim}, {index:k,n,int32})"
    - "torch.gather({x}, {dim}, {index:@})"
    - "torch.take({x}, {index:jk,*,negative})"
    - "torch.masked_select({x}, {mask})"
    - "torch.masked_fill({x}, {mask}, {one:{number}|{like}|{host}})"
    - "torch.masked_scatter({x}, {mask}, {like:2*})"
    - "torch.index_add({x}, {dim}, {index:k,n,int32}, {like:@}{one:|, alpha=2})"
    - "torch.index_copy({x}, {dim}, {index:k,n,distinct}, {like:@})"
    - "torch.index_fill({x}, {dim}, {index:k,n,negative}, {number})"
    - "torch.index_reduce({x:real}, {dim}, {index:k}, {like:@}, '{one:prod|mean|amax|amin}', include_self={flag})"
    - "torch.scatter({x}, {dim}, {index:@,n,distinct}, {one:{like:@}|{number}})"
    - "torch.scatter_add({x}, {dim}, {index:@}, {like:@})"
    - "torch.scatter_reduce({x:real}, {dim}, {index:@}, {like:@}, '{one:sum|prod|mean|amax|amin}', include_self={flag})"
    - "torch.{one:nonzero|argwhere}({x})"
    - "torch.take_along_dim({x:1+}, {index:@}, {dim})"
    - "torch.isin({x:real,number,small}, {one:{mixed:k}|{number}}, invert={flag})"
    - "torch.searchsorted({x:1,real,number}.sort().values, {one:{mixed:jk}|{number}}, right={flag})"
    - "torch.bincount({x:1,exact,number}.clamp(0, 9), {one:None|{mixed:a}}, {between:0,4})"
    - "torch.where({one:{x} != 0|{x} == 1}, {x}, {other})"

arithmetic:
  weight: 18
  recipes:
    - "torch.{one:add|sub|mul|div}({x}, {other})"
    - "torch.{one:add|sub|mul|div}({x}, {other})"
    - "{x} {one:+|-|*|/|//|%|**} {other}"
    - "torch.{one:add|sub|rsub}({x}, {other}, alpha={number})"
    - "torch.div({x:real}, {other}, rounding_mode='{one:floor|trunc}')"
    - "torch.{one:remainder|fmod|floor_divide|pow|copysign|xlogy}({x:real}, {other})"
    - "torch.{one:eq|ne}({x}, {other})"
    - "torch.{one:lt|le|gt|ge}({x:real}, {other})"
    - "torch.{one:maximum|minimum|fmax|fmin|atan2}({x:real}, {y})"
    - "torch.{one:hypot|logaddexp|nextafter|heaviside}({x:float}, {z})"
    - "torch.logical_{one:and|or|xor}({x}, {y})"
    - "torch.bitwise_{one:and|or|xor|left_shift|right_shift}({x:exact}, {other})"
    - "torch.{one:gcd|lcm}({x:exact}, {y})"
    - "torch.clamp({x:real}, {one:{number}, {number}|None, {number}|{y}, {z}|{y}})"
    - "torch.{one:addcmul|addcdiv}({x:number}, {z}, {y}, value={one:1|2|-0.5})"
    - "torch.lerp({x:inexact}, {z}, {one:{z}|{number}})"
    - "torch.{one:isclose|ldexp|float_power}({x:inexact}, {z})"
    - "torch.{one:add|mul|sub|div|eq|lt}({host}, {x})"
    - "{x}.__r{one:sub|truediv|floordiv|mod|pow}__({number})"

functions:
  weight: 9
  recipes:
    - "torch.{one:neg|abs|sgn|square|reciprocal|conj_physical|angle}({x})"
    - "torch.{one:exp|expm1|exp2|log|log1p|log2|log10|sqrt|rsqrt}({x})"
    - "torch.{one:sin|cos|tan|sinh|cosh|tanh|sigmoid}({x})"
    - "torch.{one:asin|acos|atan|asinh|acosh|atanh|erf|erfc|erfinv|logit|lgamma|sinc}({x:real})"
    - "torch.{one:floor|ceil|round|trunc|frac|sign|signbit|relu|nan_to_num}({x:real})"
    - "torch.{one:isnan|isinf|isfinite|logical_not}({x})"
    - "torch.bitwise_not({x:exact})"
    - "torch.round({x:float}, decimals={between:-2,2})"
    - "torch.{one:frexp|digamma|i0|deg2rad|isposinf|isneginf}({x:float})"
    - "torch.special.{one:erfcx|ndtr|log_ndtr|entr|i1e|expit}({x:real})"
    - "F.{one:threshold({x:real}, {number}, {number})|glu({x:1+,float}, {dim})|prelu({x:2+,float}, {like:b})}"
    - "F.{one:gelu|silu|mish|elu|softplus|leaky_relu|hardtanh|hardswish|hardsigmoid|logsigmoid|softshrink}({x:float})"

reductions:
  weight: 12
  recipes:
    - "torch.{one:sum|mean|nansum|amax|amin|logsumexp|any|all}({x}, {dims}, keepdim={flag})"
    - "torch.{one:sum|mean|amax|amin}({x}, {dims}, keepdim={flag})"
    - "torch.{one:sum|mean|prod|max|min|any|all|argmax|argmin|median|nanmedian|count_nonzero}({x})"
    - "torch.{one:sum|prod|cumsum|cumprod}({x}, {dim}, dtype={dtype})"
    - "torch.{one:prod|max|min|argmax|argmin|median|nanmedian|mode}({x}, {dim}, keepdim={flag})"
    - "torch.aminmax({x:real}, dim={dim}, keepdim={flag})"
    - "torch.{one:var|std}({x:inexact}, {dims}, correction={one:0|1|0.5}, keepdim={flag})"
    - "torch.linalg.vector_norm({x:inexact}, {one:0|1|2|3|inf|-inf|-1|0.5}, {dims}, keepdim={flag})"
    - "torch.{one:cumsum|cumprod|cummax|cummin|logcumsumexp}({x}, {dim})"
    - "torch.{one:softmax|log_softmax}({x:float}, {dim})"
    - "torch.{one:var_mean|std_mean}({x:float}, {dims}, keepdim={flag})"
    - "torch.{one:nanmean|count_nonzero}({x:real}, {dims})"
    - "torch.{one:quantile|nanquantile}({x:float,lapack}, {one:0|0.3|0.5|1}, {dim})"
    - "torch.diff({x:1+}, {between:1,2}, {dim})"
    - "torch.renorm({x:2+,inexact}, {one:1|2|inf}, {dim}, 2.5)"
    - "torch.histc({x:float}, {between:1,5}, {one:0, 0|-3, 4})"
    - "torch.argsort({x:real}, dim={dim}, descending={flag}, stable=True)"
    - "torch.unique({x:1+,real,small}, dim={dim}, return_inverse={flag}, return_counts={flag})"
    - "torch.sort({x:real}, dim={dim}, descending={flag}, stable={flag})"
    - "torch.topk({x:real}, {between:0,n}, {dim}, largest={flag})"
    - "torch.kthvalue({x:real}, {between:1,n}, {dim}, keepdim={flag})"
    - "torch.{one:unique|unique_consecutive}({x:real}, return_inverse={flag}, return_counts={flag})"

products:
  weight: 5
  recipes:
    - "torch.mm({x:2,number}, {like:bk})"
    - "torch.bmm({x:3,number}, {like:ack})"
    - "torch.matmul({x:1+,number}, {one:{like:z}|{like:zk}|{like:#zk}})"
    - "torch.{one:dot|vdot}({x:1,number}, {like:a})"
    - "torch.mv({x:2,number}, {like:b})"
    - "torch.addmm({x:2,number}, {like:ak}, {like:kb}, beta={one:0|1|2}, alpha={one:0|1|-3})"
    - "torch.baddbmm({x:3,number}, {like:abk}, {like:akc}, beta={one:0|1|2}, alpha={one:0|1|-3})"
    - "torch.addmv({x:1,number}, {like:ak}, {like:k}, beta={one:0|1|2}, alpha={one:1|-3})"
    - "torch.addr({x:2}, {like:a}, {mixed:b}, beta={one:0|1}, alpha=1)"
    - "torch.addbmm({x:2,number}, {like:jak}, {like:jkb}, beta={one:0|1|2})"
    - "torch.linalg.cross({x:1+,number}[..., :3], {like:3})"
    - "torch.cdist({x:2+,float,lapack,small}, {like:#kz}, {one:0|1|2|3|inf})"
    - "torch.fft.{one:fft|ifft|rfft|irfft|hfft}({x:1+,lapack,small}, {one:None|{between:1,6}}, {dim})"
    - "torch.linalg.solve_triangular({x:2+,lapack,small}[..., :2, :2], {like:2k}, upper={flag}, unitriangular={flag})"
    - "F.linear({x:1+,inexact}, {like:kz}, {one:None|{like:k}})"

layers:
  weight: 6
  recipes:
    - "F.layer_norm({x:1+,float}, {sizes:z}, {one:None|{like:z}}, {one:None|{like:z}})"
    - "F.conv1d({x:3,inexact}, {one:{like:kb1}|{like:kb2}|{like:kb3}}, {one:None|{like:k}}, {between:1,2}, {between:0,2}, {between:1,2})"
    - "F.conv2d({x:4,float}, {one:{like:kb12}|{like:kb33}}, {one:None|{like:k}}, {between:1,2}, {between:0,2})"
    # With no dilation, no window is all padding, where the CPU's backward corrupts the heap.
    - "F.max_pool2d({x:3+,float}, {between:2,3}, {between:1,2}, {between:0,1}, ceil_mode={flag})"
    - "F.avg_pool2d({x:3+,float}, {between:2,3}, {between:1,2}, {between:0,1}, {flag}, {flag})"
    - "F.adaptive_{one:avg|max}_pool2d({x:3+,float}, [{between:1,4}, {between:1,4}])"
    - "F.interpolate({x:3,float}, {between:1,9}, mode='{one:nearest|nearest-exact|linear}')"
    - "F.conv_transpose1d({x:3,float}, {one:{like:bk1}|{like:bk3}}, {one:None|{like:k}}, {between:1,3}, {between:0,1})"
    - "F.conv2d({x:4,float}, {one:{like:b122}|{like:b113}}, None, 1, {between:0,1}, {between:1,2}, {size:b})"
    - "F.{one:max|avg}_pool{one:1d({x:2+,float}|3d({x:4+,float}}, 2, {between:1,2}, {between:0,1})"
    - "F.interpolate({x:4,float,small}, [{between:1,7}, {between:1,7}], mode='{one:nearest|bilinear|bicubic|area}')"
    - "F.unfold({x:4,float}, {between:1,2}, {between:1,2}, {between:0,1}, {between:1,2})"
    - "F.grid_sample({x:4,float,small}, {like:ajk2}, '{one:bilinear|nearest|bicubic}', '{one:zeros|border|reflection}', {flag})"
    - "F.group_norm({x:2+,float}, {one:1|{size:b}}, {one:None, None|{like:b}, {like:b}})"
    - "F.batch_norm({x:2+,float}, None, None, {one:None|{like:b}}, {one:None|{like:b}}, True)"
    - "F.rms_norm({x:1+,float}, {sizes:z}, {one:None|{like:z}}, 1e-5)"
    - "F.scaled_dot_product_attention({x:3+,float,small}, {like:#kz}, {like:#kj}, {one:None|{mask:yk}|{like:yk}|is_causal=True})"
    - "F.embedding_bag(weight={x:2,float}, input={index:jk,a}, mode='{one:sum|mean|max}')"
    - "F.nll_loss({x:3,float}, {index:ac,b}, {one:None|{like:b}}, reduction='{one:mean|sum|none}')"
    - "F.{one:binary_cross_entropy_with_logits|soft_margin_loss|kl_div}({x:float}, {like:*}, reduction='{one:mean|sum|none}')"
    - "torch.embedding({x:2,float}, {index:jk,a,int32}, {between:-1,a-1})"
    - "F.cross_entropy({x:2,float}, {index:a,b}, reduction='{one:mean|sum|none}', ignore_index={one:0|-100})"
    - "F.{one:mse|l1|smooth_l1|huber}_loss({x:float}, {like:*}, reduction='{one:mean|sum|none}')"
