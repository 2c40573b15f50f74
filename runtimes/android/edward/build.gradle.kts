import org.jetbrains.kotlin.gradle.dsl.JvmTarget
import org.jetbrains.kotlin.gradle.dsl.KotlinAndroidProjectExtension

plugins {
    id("com.android.library")
}

// From version 9, Android's plugin compiles Kotlin itself, and refuses Kotlin's own.
if (extensions.findByName("kotlin") == null) {
    pluginManager.apply("org.jetbrains.kotlin.android")
}

// Our own engine is always there. -Pedward.backend=onnx or executorch adds another.
val backend = providers.gradleProperty("edward.backend").getOrElse("native")
val engineArguments = when (backend) {
    "native" -> emptyList()
    "onnx" -> onnxArguments()
    "executorch" -> execuTorchArguments()
    else -> error("edward.backend is $backend. Choose native, onnx or executorch.")
}

// Only the C library is taken from the official archive, and Gradle packages it because ours links
// it. Its Java classes, and whatever they would start, stay out of the app.
fun onnxArguments(): List<String> {
    val archive = configurations.create("onnxruntime")
    dependencies.add(archive.name, "com.microsoft.onnxruntime:onnxruntime-android:1.32.0@aar")
    val unpacked = layout.buildDirectory.dir("onnxruntime").get().asFile
    val unpack = tasks.register<Sync>("unpackOnnxRuntime") {
        from(provider { zipTree(archive.singleFile) })
        include("headers/**", "jni/*/libonnxruntime.so")
        into(unpacked)
    }
    tasks.named("preBuild") { dependsOn(unpack) }
    return listOf("-DONNXRUNTIME_AAR=${unpacked.invariantSeparatorsPath}")
}

// Its archive offers no C++, so CMake builds it from its release.
fun execuTorchArguments(): List<String> {
    val python = providers.gradleProperty("edward.python").orNull
        ?: error("Set edward.python to a Python that has ExecuTorch's wheel.")
    return listOf("-DEXECUTORCH_TAG=v1.5.1", "-DPYTHON_EXECUTABLE=$python")
}

// As a Java resource, the library can read it without a Context.
val detector = layout.buildDirectory.dir("detector").get().asFile
val copyDetector = tasks.register<Sync>("copyDetector") {
    from("../../rules/edward-languages.bin")
    into(detector)
}
tasks.named("preBuild") { dependsOn(copyDetector) }

android {
    namespace = "edward.android"
    compileSdk = 35
    ndkVersion = "28.2.13676358"
    sourceSets.getByName("main").resources.srcDir(detector)
    compileOptions {
        sourceCompatibility = JavaVersion.VERSION_11
        targetCompatibility = JavaVersion.VERSION_11
    }
    defaultConfig {
        minSdk = 24
        consumerProguardFiles("consumer-rules.pro")
        ndk.abiFilters += listOf("arm64-v8a", "x86_64")
        externalNativeBuild.cmake {
            targets += "edward_jni"
            // Optimised in a debug app too, where the search would otherwise crawl.
            arguments += listOf("-DCMAKE_BUILD_TYPE=Release", "-DEDWARD_BACKENDS=$backend")
            arguments += engineArguments
        }
    }
    externalNativeBuild.cmake {
        path = file("src/main/cpp/CMakeLists.txt")
        version = if (backend == "executorch") "3.29.0+" else "3.22.1+"
    }
}

configure<KotlinAndroidProjectExtension> {
    explicitApi()
    compilerOptions.jvmTarget.set(JvmTarget.JVM_11)
}
