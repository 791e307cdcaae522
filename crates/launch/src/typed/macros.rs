//! Turns the lines that `launchfit-build` writes into a type with a method for each kernel.

/// Defines `Kernels`, which has a method for each kernel that the build script compiled.
///
/// `kernels!()` is for the module named `kernels`, and `kernels!("blur")` for another. A module has the name of its crate's
/// folder or of its file, unless `PtxBuilder::name` gives one.
///
/// | The kernel's parameter | The method's argument |
/// |---|---|
/// | `&[T]` | `&buffer` |
/// | `Output<T>`, `Chunks<T, _>`, `&[Cell<T>]`, a slice of atomics | `&mut buffer` |
/// | `Rows<T, _>`, `Plane<T>`, `Tiles<T, _, _>` | `(&mut buffer, width)` |
/// | `&T`, `&Cell<T>`, `&[T; N]` | a buffer with exactly that one element, or those `N` |
/// | `*const T`, `*mut T` | `&buffer`, `&mut buffer` or a device pointer |
/// | Anything else | the value |
///
/// `Kernels` also has `load`, `with` and `queued`, and dereferences to [`Loaded`](crate::Loaded). The method of a kernel with
/// the name of any of their methods ends in an underscore. The manual's page "Launch a kernel" has the rules.
#[macro_export]
macro_rules! kernels {
    () => {
        $crate::kernels!("kernels");
    };
    ($name:literal) => {
        pub use __launches::Kernels;

        #[allow(dead_code, unused_imports, non_snake_case, clippy::all, clippy::pedantic, clippy::nursery)]
        mod __launches {
            use $crate::__private::*;

            /// The kernels of a module that is loaded, with a method to launch each.
            pub struct Kernels<L: Library>($crate::Loaded<L>);

            impl<L: Library> Kernels<L> {
                /// Loads the module into a context of cudarc's or of cust's.
                pub fn load(context: &impl $crate::Context<Library = L>) -> Result<Self, $crate::Error> {
                    $crate::Loaded::load(context, __PTX, __NAMES).map(Self)
                }

                /// The same kernels, to be launched in this way and no earlier one. A block or a grid that it lacks is chosen as usual.
                #[inline]
                #[must_use]
                pub fn with(&self, launch: $crate::Launch) -> Self {
                    Self(self.0.with(launch))
                }

                /// The same kernels, whose launches never wait for them to end. Otherwise they wait with cust, and on cudarc's
                /// `per_thread_stream`.
                ///
                /// # Safety
                /// Until a launch has ended, its buffers are not freed, and only later work on the same stream uses them.
                /// Copies and fills that name no stream have ended before it starts.
                #[must_use]
                pub unsafe fn queued(&self) -> Self {
                    Self(unsafe { self.0.queued() })
                }
            }

            impl<L: Library> Clone for Kernels<L> {
                fn clone(&self) -> Self {
                    Self(self.0.clone())
                }
            }

            impl<L: Library> ::core::ops::Deref for Kernels<L> {
                type Target = $crate::Loaded<L>;

                fn deref(&self) -> &Self::Target {
                    &self.0
                }
            }

            impl<L: Library> ::core::fmt::Debug for Kernels<L> {
                fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                    f.debug_tuple("Kernels").field(&__NAMES).finish()
                }
            }

            include!(concat!(env!("OUT_DIR"), "/", $name, ".launches.rs"));
        }
    };
}

/// One kernel's method. The word `unsafe` comes from here, so that a program which forbids it can include the lines.
#[doc(hidden)]
#[macro_export]
macro_rules! __method {
    (safe $($rest:tt)*) => { $crate::__method!([] $($rest)*); };
    (promised $($rest:tt)*) => { $crate::__method!([unsafe] $($rest)*); };
    (
        [$($safety:tt)?] $index:literal $work:ident $(#[$doc:meta])* $method:ident[$($generic:ident)*]
        ($($name:ident: $type:ty = $pass:ident($element:ty, $label:literal, $bytes:literal, $alignment:literal, $tile:expr),)*)
        $(where [$($bounds:tt)*] = ($checked:ty, $size:literal, $align:literal))*
    ) => {
        impl<L: Library> Kernels<L> {
            $(#[$doc])*
            #[inline]
            pub $($safety)? fn $method<'a, 'k, $($generic),*>(&self, stream: &'a L::Stream, $($name: $type),*) -> Result<(), $crate::Error>
            where $($($bounds)*)*
            {
                $(const { assert_same_layout::<$checked>($size, $align) };)*
                let passed = [$(Passed::$pass::<$element>(
                    $crate::__method!(@given $pass $name),
                    stream,
                    const { &Parameter { kernel: __NAMES[$index], name: $label, bytes: $bytes, alignment: $alignment, tile: $tile } },
                )?),*];
                unsafe { self.0.launch($index, Work::$work, stream, &passed) }
            }
        }
    };
    (@given value $name:ident) => { &$name };
    (@given $pass:ident $name:ident) => { $name };
}
