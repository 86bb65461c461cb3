// What the rest of PyTorch calls in the parts that sources.cmake leaves out.
#include <torch/csrc/inductor/aoti_eager/kernel_holder.h>
#include <torch/csrc/jit/serialization/export.h>
#include <torch/csrc/jit/tensorexpr/kernel.h>
#include <torch/csrc/utils/pybind.h>
#include <torch/version.h>

namespace {

[[noreturn]] void refuse(const char* part) {
  C10_THROW_ERROR(NotImplementedError, c10::str("This build of PyTorch is for inference, and has no ", part, "."));
}
[[noreturn]] void noExport() { refuse("export to ONNX. Export the model on a desktop"); }
[[noreturn]] void noFuser() { refuse("fuser of tensor expressions"); }
[[noreturn]] void noInductor() { refuse("AOTInductor"); }

template <typename Enum>
void bindEnum(py::module& module, const char* name, std::initializer_list<const char*> members) {
  py::enum_<Enum> bound(module, name);
  int number = 0;
  for (const char* member : members) {
    bound.value(member, Enum(number++));
  }
}

enum DataType : int {};

} // namespace

// Importing torchvision imports torch.onnx, which needs these names.
namespace torch::onnx {
void initONNXBindings(PyObject* module) {
  auto root = py::handle(module).cast<py::module>();
  auto onnx = root.def_submodule("_onnx");
  bindEnum<DataType>(onnx, "TensorProtoDataType", {
      "UNDEFINED", "FLOAT", "UINT8", "INT8", "UINT16", "INT16", "INT32", "INT64", "STRING", "BOOL",
      "FLOAT16", "DOUBLE", "UINT32", "UINT64", "COMPLEX64", "COMPLEX128", "BFLOAT16",
      "FLOAT8E4M3FN", "FLOAT8E4M3FNUZ", "FLOAT8E5M2", "FLOAT8E5M2FNUZ"});
  bindEnum<OperatorExportTypes>(
      onnx, "OperatorExportTypes", {"ONNX", "ONNX_ATEN", "ONNX_ATEN_FALLBACK", "ONNX_FALLTHROUGH"});
  bindEnum<TrainingMode>(onnx, "TrainingMode", {"EVAL", "PRESERVE", "TRAINING"});
  onnx.attr("PRODUCER_VERSION") = TORCH_VERSION;
  // An export begins with the first, and cleans up with the second.
  for (const char* name : {"_jit_onnx_create_full_scope_name", "_jit_pass_onnx_clear_scope_records"}) {
    root.def(name, wrap_pybind_function([](const py::args&) { noExport(); }));
  }
}
} // namespace torch::onnx

namespace torch::_export { void initExportBindings(PyObject*) {} }
namespace torch::lazy { void initLazyBindings(PyObject*) {} }
namespace torch::python { void init_bindings(PyObject*) {} }

namespace torch::inductor {
void initAOTIPackageBindings(PyObject*) {}
void initAOTIRunnerBindings(PyObject*) {}
AOTIPythonKernelHolder::AOTIPythonKernelHolder(c10::DispatchKey, std::string_view, std::string_view)
    : device_(c10::kCPU) { noInductor(); }
void AOTIPythonKernelHolder::operator()(const c10::OperatorHandle&, c10::DispatchKeySet, jit::Stack*) { noInductor(); }
} // namespace torch::inductor

namespace torch::jit {
void initStaticModuleBindings(PyObject*) {}
void initTensorExprBindings(PyObject*) {}

using Initializers = std::map<std::string, at::Tensor>;
using Opsets = std::map<std::string, int>;
using DynamicAxes = std::unordered_map<std::string, std::unordered_map<int64_t, std::string>>;
using Proto = std::shared_ptr<::onnx::ModelProto>;

std::tuple<Proto, RawDataExportMap, SymbolDimMap, bool, NodeNameMap> export_onnx(
    const std::shared_ptr<Graph>&, const Initializers&, int64_t, const DynamicAxes&, bool,
    torch::onnx::OperatorExportTypes, bool, bool, const Opsets&, bool, bool, const std::string&,
    const NodeAttrNameMap&) { noExport(); }
std::string pretty_print_onnx(
    const std::shared_ptr<Graph>&, const Initializers&, int64_t, bool, torch::onnx::OperatorExportTypes,
    bool, bool, const Opsets&, bool) { noExport(); }
std::string serialize_model_proto_to_string(const Proto&) { noExport(); }
Node* addNodeToBlock(Block*, Symbol, ArrayRef<Value*>) { noExport(); }
Value* addInputToBlock(Block*) { noExport(); }

// torch.save() needs this inside TorchScript. It shares a file with the exporter.
void writeArchiveAndTensors(
    const std::string& name, const char* pickle, size_t size, const std::vector<at::Tensor>& tensors,
    caffe2::serialize::PyTorchStreamWriter& zip) {
  for (const auto n : c10::irange(tensors.size())) {
    const auto bytes = getWriteableTensorData(tensors[n]);
    zip.writeRecord(c10::str(name, "/", n), bytes.data(), bytes.sizeInBytes());
  }
  zip.writeRecord(name + ".pkl", pickle, size);
}
} // namespace torch::jit

namespace torch::jit::tensorexpr {
bool& getCatWoConditionals() { noFuser(); }
bool& getOptConditionals() { noFuser(); }
bool& getTEGenerateBlockCode() { noFuser(); }
bool& getTEMustUseLLVMOnCPU() { noFuser(); }
int& getTECudaPointwiseBlockCount() { noFuser(); }
int& getTECudaPointwiseBlockSize() { noFuser(); }
int& getTECudaPointwiseLoopLevels() { noFuser(); }
bool fallbackAllowed() { noFuser(); }
bool setFallbackAllowed(bool) { noFuser(); }
bool conv2dIsSupportedJit(const Node*) { noFuser(); }
bool isConv2d(const Node*) { noFuser(); }
bool matmulIsSupported(const Node*) { noFuser(); }
bool mkldnnPrepackedConvIsSupportedJit(const Node*) { noFuser(); }
std::optional<at::Device> pickDeviceType(const at::ArrayRef<Value*>&) { noFuser(); }
TensorExprKernel::TensorExprKernel(
    const std::shared_ptr<Graph>&, std::string, std::unordered_map<c10::Symbol, NNCLoweringFunction>,
    std::vector<int64_t>, bool, std::unordered_map<const Value*, std::vector<StrideInput>>) { noFuser(); }
void TensorExprKernel::run(Stack&) const { noFuser(); }
void TensorExprKernel::runWithAllocatedOutputs(Stack&) const { noFuser(); }
} // namespace torch::jit::tensorexpr
