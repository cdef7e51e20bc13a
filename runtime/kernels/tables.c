// The tables of kernels that gdbg is built with. A new file of TensorFlow's kernels adds its table's name here; each of
// ONNX's families has a list of its own, in its folder.
#include "runtime/kernels/tables.h"

// clang-format off
#define MATH_TABLES(X) \
    X(cast_kernels) X(check_numerics_kernels) X(half_kernels) X(logic_kernels) X(select_kernels) \
    X(string_math_kernels) X(arithmetic_kernels_f32) X(arithmetic_kernels_f64) X(arithmetic_kernels_c64) \
    X(arithmetic_kernels_c128) X(arithmetic_kernels_i32) X(arithmetic_kernels_i64) X(arithmetic_kernels_u64) \
    X(integer_kernels_i32) X(integer_kernels_i64) X(integer_kernels_u64) X(float_kernels_f32) X(float_kernels_f64) \
    X(transcendental_kernels_f32) X(transcendental_kernels_f64) X(complex_kernels_c64) X(complex_kernels_c128) \
    X(higher_function_kernels_f32) X(higher_function_kernels_f64)
#define REDUCE_TABLES(X) \
    X(bool_reduction_kernels) X(range_kernels) X(top_k_kernels) X(reduce_kernels_f32) X(reduce_kernels_f64) \
    X(reduce_kernels_c64) X(reduce_kernels_c128) X(reduce_kernels_i32) X(reduce_kernels_i64) X(reduce_kernels_u8) \
    X(reduce_kernels_u64) X(statistics_kernels)
#define ARRAY_TABLES(X) \
    X(array_block_kernels) X(array_diagonal_kernels) X(array_fake_quant_kernels) X(array_fill_kernels) \
    X(array_gather_kernels) X(array_join_kernels) X(array_pad_kernels) X(array_partition_kernels) \
    X(array_quantize_kernels) X(array_rearrange_kernels) X(array_scatter_kernels) X(array_search_kernels) \
    X(array_set_kernels) X(array_shape_kernels) X(array_ragged_kernels) X(array_sparse_kernels) \
    X(array_sparse_arrange_kernels) X(array_sparse_math_kernels) X(array_slice_kernels) X(array_unique_kernels) \
    X(array_round_trip_kernels_f32) X(array_round_trip_kernels_f64) X(array_data_format_kernels) \
    X(quantized_recode_kernels) X(quantized_arithmetic_kernels) X(sparse_map_kernels)
#define NN_TABLES(X) \
    X(matmul_kernels) X(einsum_kernels) X(conv_kernels) X(pooling_kernels) X(batch_norm_kernels) X(lrn_kernels) \
    X(softmax_kernels) X(ctc_loss_kernels) X(ctc_decoder_kernels) X(lstm_kernels_f32) X(gru_kernels_f32) \
    X(cudnn_layout_kernels) X(cudnn_rnn_kernels_f32) X(cudnn_rnn_kernels_f64) X(fractional_kernels_f32) \
    X(fractional_kernels_f64) X(fractional_kernels_i32) X(fractional_kernels_i64) X(dilation_kernels_f32) \
    X(dilation_kernels_f64) X(dilation_kernels_i32) X(dilation_kernels_i64) X(dilation_kernels_u64) \
    X(dilation_kernels_i8) X(dilation_kernels_u8) X(dilation_kernels_i16) X(dilation_kernels_u16) \
    X(dilation_kernels_u32)
#define LINALG_TABLES(X) \
    X(factor_kernels) X(decomposition_kernels) X(fft_kernels) X(audio_kernels) X(sparse_product_kernels_f32) \
    X(sparse_product_kernels_f64) X(sparse_product_kernels_c64) X(sparse_product_kernels_c128) \
    X(sparse_product_kernels_i32) X(cross_kernels_f32) X(cross_kernels_f64) X(cross_kernels_i32) X(cross_kernels_i64) \
    X(least_squares_kernels) X(logarithm_kernels) X(banded_kernels_f32) X(banded_kernels_f64) X(banded_kernels_c64) \
    X(banded_kernels_c128) X(cross_kernels_u64)
#define IMAGE_TABLES(X) \
    X(image_crop_kernels) X(image_resize_kernels) X(image_patch_kernels) X(image_suppression_kernels) \
    X(image_colour_kernels) X(image_warp_kernels) X(image_random_crop_kernels) X(image_draw_kernels) \
    X(image_glimpse_kernels)
#define CODECS_TABLES(X) \
    X(picture_kernels) X(wav_kernels)
#define VARIABLES_TABLES(X) \
    X(variable_kernels) X(variable_update_kernels) X(optimizer_kernels_f32) X(optimizer_kernels_f64) \
    X(optimizer_kernels_c64) X(optimizer_kernels_c128)
#define CHECKPOINTS_TABLES(X) \
    X(checkpoint_kernels)
#define RANDOM_TABLES(X) \
    X(stream_kernels) X(distribution_kernels) X(sampling_kernels) X(candidate_kernels) X(rejection_kernels) \
    X(index_shuffle_kernels) X(truncated_normal_kernels_f32) X(truncated_normal_kernels_f64)
#define CONTAINERS_TABLES(X) \
    X(branch_kernels) X(list_kernels) X(logging_kernels) X(stack_kernels) X(tensor_array_kernels) X(variant_kernels) \
    X(map_kernels)
#define IO_TABLES(X) \
    X(file_kernels) X(reader_kernels) X(decode_kernels) X(csv_kernels) X(example_kernels) X(lookup_kernels) \
    X(lookup_file_kernels) X(summary_kernels) X(image_summary_kernels) X(as_string_kernels) X(string_kernels) \
    X(join_kernels) X(split_kernels) X(regex_kernels) X(base64_kernels) X(hashing_kernels) X(unicode_kernels) \
    X(sequence_example_kernels) X(audio_summary_kernels)
#define QUEUES_TABLES(X) \
    X(queue_handle_kernels) X(enqueue_kernels) X(dequeue_kernels)
#define DATA_TABLES(X) \
    X(dataset_kernels) X(data_source_kernels) X(data_file_kernels) X(data_mapping_kernels) X(data_batching_kernels) \
    X(data_epoch_kernels) X(data_selecting_kernels) X(data_interleave_kernels) X(data_window_kernels) \
    X(data_parsing_kernels) X(iterator_kernels) X(packed_sparse_kernels) X(packed_ragged_kernels) X(data_cache_kernels)

#define FAMILIES(X) \
    X("Elementwise maths", MATH_TABLES) \
    X("Reductions, scans and segments", REDUCE_TABLES) \
    X("Arrays", ARRAY_TABLES) \
    X("Neural networks and matrix products", NN_TABLES) \
    X("Linear algebra and signals", LINALG_TABLES) \
    X("Images", IMAGE_TABLES) \
    X("Picture and sound files", CODECS_TABLES) \
    X("Variables and optimizers", VARIABLES_TABLES) \
    X("Checkpoints", CHECKPOINTS_TABLES) \
    X("Random numbers", RANDOM_TABLES) \
    X("Lists, TensorArrays, stacks and logging", CONTAINERS_TABLES) \
    X("Strings, tables, readers and summaries", IO_TABLES) \
    X("Queues", QUEUES_TABLES) \
    X("Datasets and iterators", DATA_TABLES)

#define DECLARE_FAMILY(title, tables) tables(DECLARE_TABLE)
FAMILIES(DECLARE_FAMILY)

#define LIST_FAMILY(title, tables) {title, (const struct kernel_def *const[]){tables(LIST_TABLE) NULL}},
const struct kernel_family kernel_families[] = {FAMILIES(LIST_FAMILY) {0}};

#define ONNX_FAMILIES(X) \
    X("Elementwise maths and casts", onnx_elementwise_tables) \
    X("Shapes, and moving data", onnx_shapes_tables) \
    X("Reductions, running sums and sorting", onnx_reduce_tables) \
    X("Neural networks and matrix products", onnx_nn_tables) \
    X("Recurrent layers and attention", onnx_recurrent_attention_tables) \
    X("Quantisation", onnx_quantize_tables) \
    X("Signals and images", onnx_signal_image_tables) \
    X("Text", onnx_text_tables) \
    X("Sequences and optionals", onnx_control_tables) \
    X("The domain com.microsoft", onnx_contrib_tables)

#define DECLARE_ONNX_FAMILY(title, list) extern const struct kernel_def *const list[];
ONNX_FAMILIES(DECLARE_ONNX_FAMILY)

#define LIST_ONNX_FAMILY(title, list) {title, list},
const struct kernel_family onnx_kernel_families[] = {ONNX_FAMILIES(LIST_ONNX_FAMILY) {0}};
// clang-format on
