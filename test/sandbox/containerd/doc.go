// Package containerd runs a real containerd for tests, with images built on the spot and a
// registry on loopback. It needs Linux, root, and the programs of Debian's containerd, runc,
// busybox-static and containernetworking-plugins.
//
// A test binary first calls [Isolate], so that the runtime, its pods and their network exist only
// in namespaces that end with the tests. The machine's own runtime sockets are not visible there.
package containerd
