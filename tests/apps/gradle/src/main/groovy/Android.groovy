package standin

import org.gradle.api.*
import org.jetbrains.kotlin.gradle.dsl.KotlinAndroidProjectExtension

class CMake {
    final List<String> targets = [], arguments = []
    File path
    String version
}

class NativeBuild {
    final CMake settings = new CMake()
    void cmake(Action<CMake> action) { action.execute(settings) }
}

class Lists { final List<String> abiFilters = [], noCompress = [] }

class Sources {
    final List<File> folders = []
    Sources getByName(String name) { this }
    Sources getResources() { this }
    void srcDir(File folder) { folders << folder }
}

class Section {
    String namespace, ndkVersion
    Integer compileSdk, minSdk, targetSdk
    JavaVersion sourceCompatibility, targetCompatibility
    final Lists ndk = new Lists(), androidResources = new Lists()
    final NativeBuild externalNativeBuild = new NativeBuild()
    final Sources sourceSets = new Sources()
    final List<String> files = []
    void consumerProguardFiles(String file) { files << file }
    void compileOptions(Action<Section> action) { action.execute(this) }
    void defaultConfig(Action<Section> action) { action.execute(this) }
}

class AndroidPlugin implements Plugin<Project> {
    void apply(Project project) {
        def android = project.extensions.create('android', Section)
        project.extensions.create('kotlin', KotlinAndroidProjectExtension)
        project.configurations.create('implementation')
        project.tasks.register('preBuild').configure {
            it.doLast {
                def cmake = android.externalNativeBuild.settings
                assert (android.files + cmake.path).findAll().every { project.file(it).file }
                assert android.sourceSets.folders.every { it.list() }
                cmake.arguments.each { println it }
            }
        }
    }
}
